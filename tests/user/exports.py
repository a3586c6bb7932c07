# SPDX-License-Identifier: GPL-2.0
"""The bodies that the daemon posts to OTLP receivers and to Pyroscope, read with protoc's library."""

import gzip
from collections import namedtuple

from batches import message_class

Sample = namedtuple("Sample", "type labels stack weight")  # the stack is names from the root, joined by ;


def otlp_message(name):
    return message_class("otel/profiles.proto", name)


def read_otlp(body):
    return otlp_message("Request").FromString(gzip.decompress(body))


def read_pprof(body):
    return message_class("pprof/profile.proto", "Profile").FromString(gzip.decompress(body))


def plain(value):
    return getattr(value, value.WhichOneof("kind"))


def attributes_of(message, tables):
    found = [tables.attribute_table[index] for index in message.attribute_indices]
    attributes = {tables.string_table[each.key_strindex]: plain(each.value) for each in found}
    assert len(attributes) == len(found)
    return attributes


def otlp_samples(request):
    """Their labels include their resource's attributes."""
    tables = request.dictionary
    strings = tables.string_table
    for resource in request.resource_profiles:
        owner = {attribute.key: plain(attribute.value) for attribute in resource.resource.attributes}
        for profile in resource.scope_profiles[0].profiles:
            kind = f"{strings[profile.sample_type.type_strindex]}/{strings[profile.sample_type.unit_strindex]}"
            for sample in profile.samples:
                names = [strings[tables.function_table[line.function_index].name_strindex]
                         for index in tables.stack_table[sample.stack_index].location_indices
                         for line in tables.location_table[index].lines]
                yield Sample(kind, {**owner, **attributes_of(sample, tables)}, ";".join(names[::-1]), *sample.values)


def pprof_samples(profile):
    strings = profile.string_table
    functions = {function.id: strings[function.name] for function in profile.function}
    locations = {location.id: location.line for location in profile.location}
    kind = f"{strings[profile.sample_type[1].type]}/{strings[profile.sample_type[1].unit]}"
    for sample in profile.sample:
        names = [functions[line.function_id] for location in sample.location_id for line in locations[location]]
        labels = {strings[label.key]: strings[label.str] for label in sample.label}
        yield Sample(kind, labels, ";".join(names[::-1]), sample.value[1])
