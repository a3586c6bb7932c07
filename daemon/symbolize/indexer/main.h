/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* For the top of main(), in every program that names profiles. It returns unless this process is to be the indexer. */
void indexer_main(int argc, char **argv);
