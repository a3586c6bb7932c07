// SPDX-License-Identifier: GPL-2.0
// work.js SECONDS: outer() calls hot(), which computes, and squeeze(), which calls native code.
const zlib = require('zlib');
const text = Buffer.from(Array.from({length: 4000}, (_, i) => i * i).join());

function hot(count) {
	let sum = 0;
	for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

function squeeze() {
	return zlib.deflateSync(text).length;
}

function outer(seconds) {
	const end = process.cpuUsage().user + seconds * 1e6;
	let sum = 0;
	while (process.cpuUsage().user < end) sum += hot(1e6) + squeeze();
	return sum;
}

outer(Number(process.argv[2]));
