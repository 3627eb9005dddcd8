// Spends its time 70/20/10 in three small functions, 30 calls deep, for ever. Prints "ready" once it is warm.
'use strict';

// Each turn waits for the last one's product, so all cost the same however the loops are laid out.
function hot(state, turns) {
  for (let turn = 7 * turns; turn > 0; turn--) state = Math.imul(state, state) ^ turn; // in hot
  return state;
}

function warm(state, turns) {
  for (let turn = 2 * turns; turn > 0; turn--) state = Math.imul(state, state) ^ turn; // in warm
  return state;
}

function cool(state, turns) {
  for (let turn = 1 * turns; turn > 0; turn--) state = Math.imul(state, state) ^ turn; // in cool
  return state;
}

function descend30(state, turns) {
  for (let round = 0; round < 20; round++) {
    state = hot(state, turns); // calls hot
    state = warm(state, turns); // calls warm
    state = cool(state, turns); // calls cool
  }
  return state;
}

function descend29(state, turns) { return descend30(state, turns) | 1; }
function descend28(state, turns) { return descend29(state, turns) | 1; }
function descend27(state, turns) { return descend28(state, turns) | 1; }
function descend26(state, turns) { return descend27(state, turns) | 1; }
function descend25(state, turns) { return descend26(state, turns) | 1; }
function descend24(state, turns) { return descend25(state, turns) | 1; }
function descend23(state, turns) { return descend24(state, turns) | 1; }
function descend22(state, turns) { return descend23(state, turns) | 1; }
function descend21(state, turns) { return descend22(state, turns) | 1; }
function descend20(state, turns) { return descend21(state, turns) | 1; }
function descend19(state, turns) { return descend20(state, turns) | 1; }
function descend18(state, turns) { return descend19(state, turns) | 1; }
function descend17(state, turns) { return descend18(state, turns) | 1; }
function descend16(state, turns) { return descend17(state, turns) | 1; }
function descend15(state, turns) { return descend16(state, turns) | 1; }
function descend14(state, turns) { return descend15(state, turns) | 1; }
function descend13(state, turns) { return descend14(state, turns) | 1; }
function descend12(state, turns) { return descend13(state, turns) | 1; }
function descend11(state, turns) { return descend12(state, turns) | 1; }
function descend10(state, turns) { return descend11(state, turns) | 1; }
function descend9(state, turns) { return descend10(state, turns) | 1; }
function descend8(state, turns) { return descend9(state, turns) | 1; }
function descend7(state, turns) { return descend8(state, turns) | 1; }
function descend6(state, turns) { return descend7(state, turns) | 1; }
function descend5(state, turns) { return descend6(state, turns) | 1; }
function descend4(state, turns) { return descend5(state, turns) | 1; }
function descend3(state, turns) { return descend4(state, turns) | 1; }
function descend2(state, turns) { return descend3(state, turns) | 1; }
function descend1(state, turns) { return descend2(state, turns) | 1; }

function main(turns, seconds) {
  const end = process.cpuUsage().user + seconds * 1e6;
  while (process.cpuUsage().user < end) {
    // Rounds of one length could keep step with the sampling timer.
    for (let call = 0; call < 20; call++) descend1(call, (turns * (0.5 + Math.random())) | 0);
  }
}

module.exports = { descend1, main };

if (require.main === module) {
  main(3, 0.5);
  console.log('ready');
  main(1000, Infinity);
}
