#include "node-agent/unwind/dwarf_expression.h"

#include <absl/container/inlined_vector.h>
#include <dwarf.h>

namespace podprof::agent {
namespace {

constexpr int kMaxSteps = 256;

std::optional<uint64_t> apply_binary(uint8_t operation, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  // clang-format off
  switch (operation) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_div: return signed_b == 0 || signed_b == -1 ? 0 - a : signed_a / signed_b;
    case DW_OP_mod: return b == 0 ? 0 : a % b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> (b < 64 ? b : 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: return std::nullopt;
  }
  // clang-format on
}

// NOLINTBEGIN(readability-avoid-return-with-void-value): it keeps each operation to one line
class Machine {
 public:
  Machine(Bytes expression, const Registers& registers, Memory& memory, const Architecture& architecture)
      : expression_(expression),
        reader_(expression),
        registers_(registers),
        memory_(memory),
        architecture_(architecture) {}

  std::optional<uint64_t> run(std::optional<uint64_t> initial) {
    if (initial) push(initial);
    for (int steps = 0; !reader_.at_end(); ++steps) {
      if (steps == kMaxSteps) return std::nullopt;
      step(reader_.read<uint8_t>());
    }
    const uint64_t result = pop();
    return reader_.ok() ? std::optional(result) : std::nullopt;
  }

 private:
  void push(std::optional<uint64_t> value) {
    if (!value) reader_.fail();
    stack_.push_back(value.value_or(0));
  }

  std::optional<uint64_t> peek(size_t depth) const {
    return depth < stack_.size() ? std::optional(stack_[stack_.size() - 1 - depth]) : std::nullopt;
  }

  uint64_t pop() {
    if (stack_.empty()) push(std::nullopt);
    const uint64_t value = stack_.back();
    stack_.pop_back();
    return value;
  }

  // Moves the top of the stack below the next `depth` entries.
  void sink(size_t depth) {
    if (depth >= stack_.size()) return reader_.fail();
    std::rotate(stack_.end() - 1 - depth, stack_.end() - 1, stack_.end());
  }

  void push_register(uint64_t number) {
    const int64_t offset = reader_.read_sleb();
    const Register source = architecture_.from_dwarf(number);
    push(source < kRegisterCount ? std::optional(registers_[source] + offset) : std::nullopt);
  }

  void push_memory(unsigned size) {
    const std::optional<uint64_t> word = memory_.read_word(pop());
    push(word && size < sizeof(uint64_t) ? *word & ((uint64_t{1} << 8 * size) - 1) : word);
  }

  void branch(bool taken) {
    const auto distance = reader_.read<int16_t>();
    if (taken && reader_.ok()) reader_ = ByteReader(expression_, reader_.position() + distance);
  }

  void step(uint8_t operation) {
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) return push(operation - DW_OP_lit0);
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) return push_register(operation - DW_OP_breg0);
    // clang-format off
    switch (operation) {
      case DW_OP_nop: return;
      case DW_OP_const1u: return push(reader_.read<uint8_t>());
      case DW_OP_const1s: return push(reader_.read<int8_t>());
      case DW_OP_const2u: return push(reader_.read<uint16_t>());
      case DW_OP_const2s: return push(reader_.read<int16_t>());
      case DW_OP_const4u: return push(reader_.read<uint32_t>());
      case DW_OP_const4s: return push(reader_.read<int32_t>());
      case DW_OP_const8u: case DW_OP_const8s: return push(reader_.read<uint64_t>());
      case DW_OP_constu: return push(reader_.read_uleb());
      case DW_OP_consts: return push(reader_.read_sleb());
      case DW_OP_bregx: return push_register(reader_.read_uleb());
      case DW_OP_deref: return push_memory(sizeof(uint64_t));
      case DW_OP_deref_size: return push_memory(reader_.read<uint8_t>());
      case DW_OP_dup: return push(peek(0));
      case DW_OP_over: return push(peek(1));
      case DW_OP_pick: return push(peek(reader_.read<uint8_t>()));
      case DW_OP_drop: pop(); return;
      case DW_OP_swap: return sink(1);
      case DW_OP_rot: return sink(2);
      case DW_OP_neg: return push(0 - pop());
      case DW_OP_not: return push(~pop());
      case DW_OP_abs: { const uint64_t value = pop(); return push(static_cast<int64_t>(value) < 0 ? 0 - value : value); }
      case DW_OP_plus_uconst: return push(pop() + reader_.read_uleb());
      case DW_OP_skip: return branch(true);
      case DW_OP_bra: return branch(pop() != 0);
      default: break;
    }
    // clang-format on
    const uint64_t right = pop();
    push(apply_binary(operation, pop(), right));
  }

  Bytes expression_;
  ByteReader reader_;
  const Registers& registers_;
  Memory& memory_;
  const Architecture& architecture_;
  absl::InlinedVector<uint64_t, 8> stack_;
};
// NOLINTEND(readability-avoid-return-with-void-value)

}  // namespace

std::optional<uint64_t> evaluate_expression(Bytes expression, const Registers& registers, Memory& memory,
                                            std::optional<uint64_t> initial,
                                            const Architecture& architecture) {
  return Machine(expression, registers, memory, architecture).run(initial);
}

}  // namespace podprof::agent
