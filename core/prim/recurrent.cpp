// RNN, GRU and LSTM. They differ only in their step; states are kept in double precision.

#include <algorithm>
#include <map>

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

enum RecurrentOperand : uint8_t {
  kData,
  kWeights,
  kRecurrence,
  kBias,
  kLengths,
  kFirstHidden,
  kFirstCell,
  kPeepholes
};

using Vector = std::vector<double>;

struct Activation {
  double (*function)(double x, double alpha, double beta);
  int parameters = 0;
  double alpha = 0;
  double beta = 0;
};

const std::map<std::string, Activation, std::less<>>& known_activations() {
  static const std::map<std::string, Activation, std::less<>> activations{
      {"relu", {[](double x, double, double) { return larger(x, 0.0); }}},
      {"tanh", {[](double x, double, double) { return std::tanh(x); }}},
      {"sigmoid", {[](double x, double, double) { return 1 / (1 + std::exp(-x)); }}},
      {"softsign", {[](double x, double, double) { return x / (1 + std::abs(x)); }}},
      {"softplus", {[](double x, double, double) { return std::log1p(std::exp(x)); }}},
      {"leakyrelu", {[](double x, double a, double) { return x >= 0 ? x : a * x; }, 1, 0.01}},
      {"thresholdedrelu", {[](double x, double a, double) { return x >= a ? x : 0; }, 1, 1}},
      {"elu", {[](double x, double a, double) { return x >= 0 ? x : a * std::expm1(x); }, 1, 1}},
      {"affine", {[](double x, double a, double b) { return a * x + b; }, 2, 1, 0}},
      {"scaledtanh", {[](double x, double a, double b) { return a * std::tanh(b * x); }, 2, 1, 1}},
      {"hardsigmoid",
       {[](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 2, 0.2, 0.5}},
  };
  return activations;
}

/// Those of all directions. Each takes as many of the listed alphas and betas as it has parameters.
std::vector<Activation> read_activations(const OpCall& op, const std::vector<std::string>& defaults,
                                         int64_t directions) {
  std::vector<std::string> names;
  for (int64_t i = 0; i < directions; ++i) names.insert(names.end(), defaults.begin(), defaults.end());
  if (const auto* given = op.given<std::vector<std::string>>("activations")) {
    const Contested& point =
        "RNN, GRU, LSTM: the activations or their parameters are not as many as the layer needs"_contested;
    op.leave_open(given->size() < names.size(), point);
    // RNN's default lists two, whatever the direction.
    op.contest(given->size() > std::max<size_t>(names.size(), 2), point);
    names = *given;
  }
  const auto* alphas = op.given<std::vector<float>>("activation_alpha");
  const auto* betas = op.given<std::vector<float>>("activation_beta");
  size_t next_alpha = 0;
  size_t next_beta = 0;
  std::vector<Activation> activations;
  for (std::string& name : names) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const auto found = known_activations().find(name);
    check(found != known_activations().end(), "'{}' is not an activation", name);
    Activation& next = activations.emplace_back(found->second);
    op.contest(
        (next.parameters >= 1 && (alphas == nullptr || next_alpha >= alphas->size())) ||
            (next.parameters >= 2 && (betas == nullptr || next_beta >= betas->size())),
        "RNN, GRU, LSTM: the activations or their parameters are not as many as the layer needs"_contested);
    if (next.parameters >= 1 && alphas != nullptr && next_alpha < alphas->size())
      next.alpha = (*alphas)[next_alpha++];
    if (next.parameters >= 2 && betas != nullptr && next_beta < betas->size())
      next.beta = (*betas)[next_beta++];
  }
  return activations;
}

int64_t direction_count(const OpCall& op) {
  return op.choice("direction", {"forward", "reverse", "bidirectional"}) == 2 ? 2 : 1;
}

/// `count` elements of an optional operand; zeros if it is omitted.
Vector read(const OpCall& op, int slot, int64_t start, int64_t count) {
  Vector values(count);
  if (op.has(slot)) op.in(slot).load(start, 1, count, values.data());
  return values;
}

/// One direction of a layer, at work on one sequence of the batch.
struct Cell {
  const OpCall& op;
  int64_t size;
  int64_t gates;
  Vector weights, recurrence, bias, peepholes;
  std::span<const Activation> activations;
  Vector hidden, memory;

  double product(const Vector& matrix, const Vector& input, int64_t row) const {
    double total = 0;
    for (size_t k = 0; k < input.size(); ++k) total += matrix[row * input.size() + k] * input[k];
    return total;
  }
  double from_input(const Vector& x, int64_t gate, int64_t i) const {
    return product(weights, x, gate * size + i) + bias[gate * size + i];
  }
  double from_state(const Vector& state, int64_t gate, int64_t i) const {
    return product(recurrence, state, gate * size + i) + bias[(gates + gate) * size + i];
  }
  double from_both(const Vector& x, int64_t gate, int64_t i) const {
    return from_input(x, gate, i) + from_state(hidden, gate, i);
  }
  double activate(size_t which, double x) const {
    return activations[which].function(x, activations[which].alpha, activations[which].beta);
  }
  double gate(size_t which, double x) const {
    return activate(which, op.has("clip") ? smaller(larger(x, -op.real("clip")), op.real("clip")) : x);
  }
};

void rnn_step(Cell& cell, const Vector& x, Vector& next) {
  for (int64_t i = 0; i < cell.size; ++i) next[i] = cell.gate(0, cell.from_both(x, 0, i));
}

// The gates are stored as update, reset, hidden.
void gru_step(Cell& cell, const Vector& x, Vector& next) {
  Vector reset(cell.size);
  Vector gated(cell.size);
  for (int64_t i = 0; i < cell.size; ++i) {
    reset[i] = cell.gate(0, cell.from_both(x, 1, i));
    gated[i] = reset[i] * cell.hidden[i];
  }
  const bool linear_first = cell.op.flag("linear_before_reset");
  for (int64_t i = 0; i < cell.size; ++i) {
    const double update = cell.gate(0, cell.from_both(x, 0, i));
    const double carried =
        linear_first ? reset[i] * cell.from_state(cell.hidden, 2, i) : cell.from_state(gated, 2, i);
    next[i] = (1 - update) * cell.gate(1, cell.from_input(x, 2, i) + carried) + update * cell.hidden[i];
  }
}

// The gates are stored as input, output, forget, cell.
void lstm_step(Cell& cell, const Vector& x, Vector& next) {
  const bool coupled = cell.op.flag("input_forget");
  for (int64_t i = 0; i < cell.size; ++i) {
    const auto peeping = [&](int64_t gate) {
      return cell.gate(0, cell.from_both(x, gate, i) + cell.peepholes[gate * cell.size + i] * cell.memory[i]);
    };
    const double input = peeping(0);
    const double forget = coupled ? 1 - input : peeping(2);
    cell.memory[i] = forget * cell.memory[i] + input * cell.gate(1, cell.from_both(x, 3, i));
    next[i] = peeping(1) * cell.activate(2, cell.memory[i]);
  }
}

template <int64_t Gates>
void recurrent_shape(OpCall& op) {
  for (int index = 0; index < op.result_count(); ++index) op.set_rank(index, index == 0 ? 4 : 3);
  const bool batch_first = op.flag("layout");
  const Dim directions = direction_count(op);
  op.contest(batch_first || !op.has("hidden_size") || (op.has("clip") && !(op.real("clip") > 0)),
             "RNN, GRU, LSTM: onnxruntime needs layout=0, a hidden_size, and a positive clip"_contested);
  const Dims& data = op.dims(kData, 3);
  const Dim& steps = data[batch_first ? 1 : 0];
  const Dim& batch = data[batch_first ? 0 : 1];
  const Dim size = op.has("hidden_size") ? op.integer("hidden_size") : op.dims(kRecurrence, 3)[2];
  const Dims state = batch_first ? Dims{batch, directions, size} : Dims{directions, batch, size};
  const std::vector<Dims> expected{data,
                                   {directions, size * Gates, data[2]},
                                   {directions, size * Gates, size},
                                   {directions, size * Gates * 2},
                                   {batch},
                                   state,
                                   state,
                                   {directions, size * 3}};
  for (int slot = 1; slot < op.operand_count(); ++slot) {
    if (op.has(slot))
      op.require_same_dims(op.dims(slot), expected[slot], "an operand and its place in the layer");
  }
  if (op.has(kLengths)) op.may_fail();
  op.set_dims(0, batch_first ? Dims{batch, steps, directions, size} : Dims{steps, directions, batch, size});
  op.set_dims(1, state);
  op.set_dims(2, state);
}

void run_layer(OpCall& op, int64_t gates, const std::vector<std::string>& defaults,
               void (*step)(Cell&, const Vector&, Vector&)) {
  const bool batch_first = op.flag("layout");
  const int64_t directions = direction_count(op);
  const std::vector<Activation> activations = read_activations(op, defaults, directions);
  const Shape& shape = op.in(kData).shape();
  const int64_t steps = shape[batch_first ? 1 : 0];
  const int64_t batch = shape[batch_first ? 0 : 1];
  const int64_t size = op.in(kRecurrence).shape()[2];
  if (size == 0) return;
  op.spend(steps * batch, op.in(kWeights).size() + op.in(kRecurrence).size());
  for (int64_t d = 0; d < directions; ++d) {
    const auto share = [&](int slot, int64_t count) { return read(op, slot, d * count, count); };
    Cell cell{op,
              size,
              gates,
              share(kWeights, gates * size * shape[2]),
              share(kRecurrence, gates * size * size),
              share(kBias, 2 * gates * size),
              share(kPeepholes, 3 * size),
              std::span(activations).subspan(d * defaults.size())};
    const bool backward = d == 1 || op.text("direction") == "reverse";
    for (int64_t b = 0; b < batch; ++b) {
      const int64_t state = (batch_first ? b * directions + d : d * batch + b) * size;
      const int64_t length = op.has(kLengths) ? op.in(kLengths).index(b) : steps;
      op.require(length >= 0 && length <= steps, "the sequence length {} is out of range", length);
      op.contest(
          length == 0,
          "RNN, GRU, LSTM: a sequence has no steps, for which onnxruntime gives zeros as its state"_contested);
      cell.hidden = read(op, kFirstHidden, state, size);
      cell.memory = read(op, kFirstCell, state, size);
      Vector next(size);
      for (int64_t i = 0; i < length; ++i) {
        const int64_t t = backward ? length - 1 - i : i;
        step(cell, read(op, kData, (batch_first ? b * steps + t : t * batch + b) * shape[2], shape[2]), next);
        cell.hidden.swap(next);
        const int64_t row = batch_first ? (b * steps + t) * directions + d : (t * directions + d) * batch + b;
        op.out(0).store(row * size, size, cell.hidden.data());
      }
      if (op.result_count() > 1) op.out(1).store(state, size, cell.hidden.data());
      if (op.result_count() > 2) op.out(2).store(state, size, cell.memory.data());
    }
  }
}

void rnn(OpCall& op) { run_layer(op, 1, {"Tanh"}, rnn_step); }
void gru(OpCall& op) { run_layer(op, 3, {"Sigmoid", "Tanh"}, gru_step); }
void lstm(OpCall& op) { run_layer(op, 4, {"Sigmoid", "Tanh", "Tanh"}, lstm_step); }

}  // namespace

OpList recurrent_ops() {
  static const std::string shared =
      "activation_alpha:floats? activation_beta:floats? clip:float? direction:string=forward "
      "hidden_size:int? "
      "layout:int=0@14+";
  // Only RNN's schema lists its default, so runtimes spell out only that one.
  static const std::string rnn_attributes = shared + " activations:strings=Tanh,Tanh";
  static const std::string gru_attributes = shared + " activations:strings? linear_before_reset:int=0";
  static const std::string lstm_attributes = shared + " activations:strings? input_forget:int=0";
  return {
      {"RNN", "T:float, T, T, T?, i32?, T? -> T, T?", rnn_attributes, recurrent_shape<1>, rnn,
       kRounds | kApproximated | kNeedsElements},
      {"GRU", "T:float, T, T, T?, i32?, T? -> T, T?", gru_attributes, recurrent_shape<3>, gru,
       kRounds | kApproximated | kNeedsElements},
      {"LSTM", "T:float, T, T, T?, i32?, T?, T?, T? -> T, T?, T?", lstm_attributes, recurrent_shape<4>, lstm,
       kRounds | kApproximated | kNeedsElements},
  };
}

}  // namespace passproof
