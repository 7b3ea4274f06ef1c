// SPDX-License-Identifier: MIT
// For each line of input, makes V8 walk its stack from inside JSON.parse, that many times.
'use strict';

function revive(key, value) {
	if (value % 10 === 0) gc();
	if (value % 2) throw new Error('odd');
	return new Error().stack.split('\n').length;
}

function parse(number) {
	try {
		return JSON.parse(String(number), revive);
	} catch (error) {
		return error.message.length;
	}
}

Error.stackTraceLimit = 100;
console.log('ready');
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
	console.log(Array.from({ length: Number(line) }, (_, number) => parse(number)).join());
	console.log('done');
});
