// `node shapes.js SHAPE` prints "ready" and then keeps to that shape for ever.
'use strict';

const fs = require('fs');
const vm = require('vm');
const zlib = require('zlib');
const { Worker, isMainThread, workerData, parentPort } = require('worker_threads');
const split = require('./split.js');

const never = new Int32Array(new SharedArrayBuffer(4));
const ready = () => fs.writeSync(1, 'ready\n');

function spin(turns) {
  let state = 3;
  for (let turn = turns; turn > 0; turn--) state = Math.imul(state, state) ^ turn;
  return state;
}

function waitLong() { Atomics.wait(never, 0, 0, 70); }
function waitMedium() { Atomics.wait(never, 0, 0, 20); }
function waitShort() { Atomics.wait(never, 0, 0, 10); }

// Begins when told, and prints the nanoseconds that each function has taken.
function waits() {
  const taken = { waitLong: 0, waitMedium: 0, waitShort: 0 };
  ready();
  fs.readSync(0, Buffer.alloc(1));
  for (let round = 0; round < 15; round++) {
    for (const wait of [waitLong, waitMedium, waitShort]) {
      const start = process.hrtime.bigint();
      wait();
      taken[wait.name] += Number(process.hrtime.bigint() - start);
    }
  }
  fs.writeSync(1, `${JSON.stringify(taken)}\n`);
  Atomics.wait(never, 0, 0);
}

function readInput() { fs.readSync(0, Buffer.alloc(1)); } // reads the input

function blocked() {
  new Worker(__filename, { workerData: 'parked' }).on('message', function onMessage() {
    ready();
    readInput();
  });
}

function parked() {
  parentPort.postMessage('');
  Atomics.wait(never, 0, 0);
}

function workers() {
  let warm = 0;
  for (let i = 0; i < 2; i++) new Worker(__filename, { workerData: 'work' }).on('message', () => ++warm === 2 && ready());
}

function work() {
  split.main(3, 1);
  parentPort.postMessage('');
  split.main(1000, Infinity);
}

// Every closure is new, and the scavenger soon puts another in its place.
function makeOuter(inner) { return function outer() { return inner() + 1; }; }
function makeInner(size) { return function inner() { return allocate(size).length; }; }
function allocate(size) { return Array.from({ length: size }, function element(_, i) { return { i }; }); }

function garbage() {
  const kept = [];
  ready();
  for (let round = 0; ; round++) {
    kept[round % 1000] = [makeOuter(makeInner(100))(), allocate(10)];
    if (round % 20000 === 0) gc();
  }
}

// Compiles pairs of functions, has them optimised, breaks their assumptions and drops them.
function churn() {
  ready();
  for (let round = 0; ; round++) {
    const caller = vm.runInThisContext(`(function () {
      function callee${round}(x) { for (let i = 0; i < 200; i++) x.n = x.n * x.n % 1009; return x.n; }
      return function caller${round}(x) { return callee${round}(x) + 1; };
    })()`, { filename: `round${round}.js` });
    for (const x of [{ n: 3 }, { n: 0.5 }, { other: 1, n: 3 }]) {
      for (let call = 0; call < 3000; call++) caller(x);
    }
    if (round % 5 === 0) gc();
  }
}

class Größe {
  get 面積() { return spin(1e5); }
  static *steps() { yield new Größe().面積; }
}

const handlers = {};
handlers.assigned = function () { return [...Größe.steps()]; };

function matchText(text) { return /(a|b)*c$/.test(text); }
function compress(bytes) { return zlib.deflateSync(bytes); }

async function mixed() {
  const text = 'ab'.repeat(150);
  const bytes = fs.readFileSync(__filename);
  for (let round = 0; ; round++) {
    if (round === 2000) ready(); // by now the closures are old, and the scavenger leaves them where they are
    await null;
    [1].forEach(() => handlers.assigned()); // has no name
    matchText(text);
    compress(bytes);
  }
}

function callback() { return spin(1e5); }

function addon() {
  const { callBack } = require(process.argv[3]);
  ready();
  for (;;) callBack(callback);
}

function recurse(depth) { return (depth === 1 ? spin(1e7) : recurse(depth - 1)) | 1; }

function deep() {
  ready();
  for (;;) recurse(2000);
}

const shapes = { deep, waits, blocked, parked, workers, work, garbage, churn, mixed, addon };
shapes[isMainThread ? process.argv[2] : workerData]();
