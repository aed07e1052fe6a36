#include "core/eval/correspondence.h"

#include <algorithm>

#include "core/eval/interface.h"
#include "core/eval/validate.h"
#include "core/ir/calling.h"
#include "core/ir/queries.h"
#include "core/ir/ranks.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using By = Correspondence::By;

/// The interfaces do not correspond.
class Mismatch : public Error {
  using Error::Error;
};

/// Where a tensor is given or wanted.
struct Port {
  std::string name;
  bool has_position = true;  ///< False: it is matched only by name, and may go without a partner.
  ValueId value = kNone;     ///< Of one that is given.
  bool is_adapted = false;
  std::string key;  ///< What a program's callers know it by, if not by its name.
};
using Ports = std::vector<Port>;

/// For a port that is wanted, the one that is given.
struct Partner {
  int port = kNone;
  By by = By::Name;
};
using Partners = std::vector<Partner>;
using NamedSizes = std::vector<std::pair<std::string, Dim>>;

int port_named(const Ports& ports, std::string_view name) {
  auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end() && !name.empty()) found = std::ranges::find(ports, name, &Port::key);
  return found == ports.end() ? kNone : static_cast<int>(found - ports.begin());
}

std::string names_of(const Ports& ports) { return "(" + join(ports, ", ", std::mem_fn(&Port::name)) + ")"; }

Ports with_keys(Ports ports, const Graph& graph) {
  for (Port& port : ports) {
    if (graph.calling && graph.calling->keys.contains(port.name))
      port.key = graph.calling->keys.at(port.name);
  }
  return ports;
}

Ports inputs_of(const Graph& graph) {
  Ports ports;
  for (const Input& input : graph.inputs)
    ports.push_back({graph.values[input.value].name, !input.fallback, input.value});
  return with_keys(std::move(ports), graph);
}

Ports outputs_of(const Graph& graph) {
  Ports ports;
  for (const Output& output : graph.outputs) ports.push_back({output.name, true, output.value});
  return with_keys(std::move(ports), graph);
}

bool is_taken(const Partners& partners, int port) {
  return std::ranges::count(partners, port, &Partner::port) > 0;
}

Partners by_name(const Ports& wanted, const Ports& given, Partners partners) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    int port = port_named(given, wanted[i].key);
    if (port == kNone) port = port_named(given, wanted[i].name);
    if (partners[i].port == kNone && !is_taken(partners, port)) partners[i] = {port};
  }
  return partners;
}

/// Unless `may_be_uneven`, it matches either all that are left on both sides, or none.
Partners by_position(const Ports& wanted, const Ports& given, Partners partners, bool may_be_uneven = false) {
  std::vector<int> open;
  std::vector<int> free;
  for (int i = 0; i < std::ssize(wanted); ++i) {
    if (wanted[i].has_position && partners[i].port == kNone) open.push_back(i);
  }
  for (int i = 0; i < std::ssize(given); ++i) {
    if (given[i].has_position && !is_taken(partners, i)) free.push_back(i);
  }
  if (open.size() != free.size() && !may_be_uneven) return partners;
  for (size_t i = 0; i < std::min(open.size(), free.size()); ++i) partners[open[i]] = {free[i], By::Position};
  return partners;
}

bool are_all_met(const Ports& wanted, const Partners& partners) {
  return std::ranges::equal(wanted, partners, [](const Port& port, const Partner& partner) {
    return !port.has_position || partner.port != kNone;
  });
}

/// Throws InputError unless the input surely takes what it is given. `sizes` holds what each symbol has stood
/// for so far.
void require_fit(const Value& input, const Type& given, std::map<std::string, Dim>& sizes,
                 std::string_view taker) {
  const Type wanted = input.declared.value_or(Type{});
  bool fits = wanted.dtype == given.dtype && wanted.is_sequence == given.is_sequence && !wanted.last_dims &&
              (!wanted.dims || (given.dims && given.dims->size() == wanted.dims->size()));
  for (size_t axis = 0; fits && wanted.dims && given.dims && axis < wanted.dims->size(); ++axis) {
    const Dim& dim = (*wanted.dims)[axis];
    const Dim& size = (*given.dims)[axis];
    fits = size == (dim.is_constant() ? dim : sizes.emplace(dim.key(), size).first->second);
  }
  if (!fits)
    throw InputError("{} takes '{}' as {}, but would get {}; change the adapter, or pin sizes with --dim",
                     taker, input.name, to_string(wanted), to_string(given));
}

class Matcher {
 public:
  Matcher(const Graph& before, const Graph& after, const Matching& asked, const Assumptions& assumptions)
      : before_(before),
        after_(after),
        asked_(asked),
        arguments_(assumed_inputs(before, applicable_to(before, with_stated(assumptions, before)))) {}

  Matched run() && {
    match_inputs();
    match_outputs();
    if (!unused_names_.empty())
      throw InputError("--map {}: that is not OLD=NEW for an input or an output of each graph. {}",
                       *unused_names_.begin(), interfaces());
    if (!unmet_.empty()) throw Mismatch("{}", unmet_);
    std::array<Graph, 2> graphs{wired(result_.wirings[0], without_writes(before_, "BEFORE")),
                                wired(result_.wirings[1], new_function_)};
    graphs[0].is_observed = graphs[1].is_observed = true;
    graphs[1].matches = links_.lines();
    std::ranges::copy(ties_, std::back_inserter(graphs[0].assumed));
    result_.observed.graphs = std::move(graphs);
    return std::move(result_);
  }

 private:
  std::string interfaces() const {
    return fmt::format("BEFORE takes {} and gives {}; AFTER takes {} and gives {}",
                       names_of(inputs_of(before_)), names_of(outputs_of(before_)),
                       names_of(inputs_of(after_)), names_of(outputs_of(after_)));
  }

  Graph without_writes(const Graph& graph, std::string_view side) {
    Graph plain = dialect_of(graph).without_writes(graph);
    for (const Output& output : std::span(plain.outputs).subspan(graph.outputs.size())) {
      links_.not_compared.push_back(fmt::format("{} of {}", output.name, side));
      if (!crosses_ && asked_.outputs.empty())
        result_.observed.unmodelled = fmt::format(
            "{} writes to an input, which matched interfaces do not compare; name the outputs with --outputs",
            side);
    }
    return plain;
  }

  Graph obliged_after() {
    Graph graph = after_;
    result_.observed.unmodelled = dialect_of(after_).oblige(graph);
    return without_writes(graph, "AFTER");
  }

  /// The pairs that --map names. `old_ports` is either of the other two.
  Partners mapped(const Ports& wanted, const Ports& given, const Ports& old_ports) {
    Partners partners(wanted.size());
    for (const std::string& text : asked_.names) {
      const size_t equals = std::min(text.find('='), text.size());
      std::array names{text.substr(0, equals), text.substr(std::min(equals + 1, text.size()))};
      if (&old_ports != &wanted) std::swap(names[0], names[1]);
      if (port_named(wanted, names[0]) == kNone || port_named(given, names[1]) == kNone)
        std::swap(names[0], names[1]);
      const int own = port_named(wanted, names[0]);
      const int port = port_named(given, names[1]);
      if (own == kNone || port == kNone) continue;
      if (partners[own].port != kNone) throw InputError("--map {}: '{}' is mapped twice", text, names[0]);
      partners[own] = {port, By::Map};
      unused_names_.erase(text);
    }
    return partners;
  }

  /// Puts the adapter's outputs before the ports that it reads, which then match only by name.
  void adapt(const Graph& adapter, std::string_view flag, const Facts& facts, Ports& given, Graph& into) {
    if (&dialect_of(adapter) != &usual_dialect())
      throw InputError("{}: an adapter is a graph of {}'s operators", flag, usual_dialect().name);
    const Ports wanted = inputs_of(adapter);
    Partners partners = by_name(wanted, given, Partners(wanted.size()));
    if (!are_all_met(wanted, partners)) partners = by_position(wanted, given, Partners(wanted.size()));
    if (!are_all_met(wanted, partners))
      throw InputError("{}: the adapter takes {}, but there are {}", flag, names_of(wanted), names_of(given));
    std::vector<ValueId> arguments;
    std::map<std::string, Dim> sizes;
    for (size_t i = 0; i < wanted.size(); ++i) {
      const int port = partners[i].port;
      if (port != kNone)
        require_fit(adapter.values[wanted[i].value], facts[port].type, sizes,
                    fmt::format("the graph of {}", flag));
      arguments.push_back(port != kNone ? given[port].value : into.add_constant(adapter.inputs[i].fallback));
    }
    const std::vector<ValueId> results = spliced(adapter, arguments, into);
    Ports adapted;
    for (size_t i = 0; i < results.size(); ++i)
      adapted.push_back({adapter.outputs[i].name, true, results[i], true});
    for (int port = 0; port < std::ssize(given); ++port) {
      adapted.push_back(given[port]);
      adapted.back().has_position = given[port].has_position && !is_taken(partners, port);
    }
    given = std::move(adapted);
  }

  Dims dims_of(ValueId new_input) const {
    return after_.values[new_input].declared.value_or(Type{}).dims.value_or(Dims{});
  }

  bool is_empty(ValueId new_input) const {
    return std::ranges::any_of(dims_of(new_input),
                               [&](const Dim& dim) { return asked_.empty_dims.contains(dim.symbol_name()); });
  }

  /// Its other sizes are those of the inputs that have partners.
  ValueId empty_input(const Port& port, const std::vector<ValueId>& arguments, Graph& feed) const {
    const auto size_of = [&](const Dim& dim) {
      if (dim.is_constant() || asked_.empty_dims.contains(dim.symbol_name()))
        return feed.add_constant(Tensor::list({dim.is_constant() ? dim.constant() : 0}));
      for (size_t i = 0; i < arguments.size(); ++i) {
        const Dims dims = dims_of(after_.inputs[i].value);
        const int64_t axis = std::ranges::find(dims, dim) - dims.begin();
        if (arguments[i] != kNone && axis < std::ssize(dims))
          return feed.add_value(make_node("Shape", {arguments[i]}, {{"start", axis}, {"end", axis + 1}}));
      }
      throw InputError("no input gives the size '{}' of the empty input '{}'; make it with --adapt-inputs",
                       to_string(dim), port.name);
    };
    std::vector<ValueId> sizes;
    for (const Dim& dim : dims_of(port.value)) sizes.push_back(size_of(dim));
    const ValueId shape = feed.add_value(make_node("Concat", sizes, {{"axis", 0}}));
    const Tensor zero(after_.values[port.value].declared.value_or(Type{}).dtype, {1});
    return feed.add_value(make_node("ConstantOfShape", {shape}, {{"value", zero}}), port.name);
  }

  Partners partners_of_inputs(const Ports& wanted, Ports given) {
    const Partners fixed = mapped(wanted, given, given);
    Partners partners = by_name(wanted, given, fixed);
    // Across dialects an initializer is a weight, and weights match by value.
    for (size_t i = 0; crosses_ && i < wanted.size(); ++i) {
      if (after_.inputs[i].fallback) partners[i] = fixed[i];
    }
    if (are_all_met(wanted, partners) || (!crosses_ && !asked_.input_adapter)) return partners;
    partners = by_position(wanted, given, fixed);
    if (are_all_met(wanted, partners) || asked_.input_adapter) return partners;
    // An exporter may leave out the inputs that nothing needs.
    const std::vector<bool> is_live = live_nodes(before_);
    for (size_t i = 0; i < given.size(); ++i)
      given[i].has_position =
          given[i].has_position && is_live[before_.values[before_.inputs[i].value].producer];
    partners = by_position(wanted, given, fixed);
    return are_all_met(wanted, partners) ? partners : by_name(wanted, given, fixed);
  }

  Graph with_inputs_of_before() const {
    Graph graph;
    for (const Input& input : before_.inputs) {
      const Value& value = before_.values[input.value];
      const ValueId added = graph.add_input(value.name, value.declared.value_or(Type{}));
      (graph.inputs.back() = input).value = added;
    }
    return graph;
  }

  void match_inputs() {
    Graph& feed = result_.wirings[1].feed = with_inputs_of_before();
    Ports given = with_keys(inputs_of(feed), before_);
    if (asked_.input_adapter) adapt(*asked_.input_adapter, "--adapt-inputs", arguments_, given, feed);
    Ports wanted = inputs_of(after_);
    for (Port& port : wanted) port.has_position = port.has_position && !is_empty(port.value);
    const Partners partners = partners_of_inputs(wanted, given);

    std::vector<ValueId> arguments(wanted.size(), kNone);
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (partners[i].port == kNone) continue;
      const Port& port = given[partners[i].port];
      arguments[i] = port.value;
      links_.inputs.push_back(
          {port.is_adapted ? "" : port.name, wanted[i].name, port.is_adapted ? By::Adapter : partners[i].by});
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      ValueId value = arguments[i];
      if (value == kNone && wanted[i].has_position) {
        unmet_ = fmt::format("AFTER's input '{}' has no partner among {}", wanted[i].name, names_of(given));
        return;
      }
      if (value == kNone && !after_.inputs[i].fallback) {
        value = empty_input(wanted[i], arguments, feed);
        links_.inputs.push_back({"", wanted[i].name, By::Emptiness});
      }
      feed.outputs.push_back(
          {value != kNone ? value : feed.add_constant(after_.inputs[i].fallback, wanted[i].name),
           wanted[i].name});
    }
    feed_before(feed);
    const Facts facts = infer(feed, arguments_);
    if (before_.calling && !asked_.input_adapter) tie_sizes(named_sizes(feed, facts));
    bind_sizes(feed, facts);
  }

  /// Across dialects, an initializer that only BEFORE lets its caller override keeps its value.
  void feed_before(const Graph& new_feed) {
    Graph& feed = result_.wirings[0].feed = with_inputs_of_before();
    const std::vector<bool> is_read = live_nodes(new_feed);
    for (const Input& input : feed.inputs) {
      const std::string name = feed.values[input.value].name;
      const bool is_frozen = crosses_ && input.fallback && !is_read[feed.values[input.value].producer];
      feed.outputs.push_back({is_frozen ? feed.add_constant(input.fallback, name) : input.value, name});
      if (is_frozen) links_.not_compared.push_back(fmt::format("other values of '{}' than its own", name));
    }
  }

  /// Across dialects: each symbol in AFTER's inputs, with the size of BEFORE's that stands in its place.
  NamedSizes named_sizes(const Graph& feed, const Facts& facts) const {
    NamedSizes sizes;
    for (size_t i = 0; crosses_ && i < after_.inputs.size(); ++i) {
      const Dims named = dims_of(after_.inputs[i].value);
      const Dims traced = facts[feed.outputs[i].value].type.dims.value_or(Dims{});
      for (size_t axis = 0; axis < std::min(named.size(), traced.size()); ++axis) {
        if (!named[axis].symbol_name().empty()) sizes.emplace_back(named[axis].symbol_name(), traced[axis]);
      }
    }
    return sizes;
  }

  /// Tracing gives each free size a symbol of its own, and the author of an export may call several alike.
  /// That is a promise to call it only with equal ones, so it becomes an assumption, which a report lists.
  void tie_sizes(const NamedSizes& sizes) {
    std::map<std::string, std::string> first_by_name;
    std::set<std::string> seen;
    for (const auto& [name, traced] : sizes) {
      const std::string symbol(traced.symbol_name());
      if (symbol.empty()) continue;
      const std::string& first = first_by_name.emplace(name, symbol).first->second;
      if (seen.insert(symbol).second && first != symbol) ties_.push_back(fmt::format("{}={}", symbol, first));
    }
  }

  /// An export may leave a size free that the trace has fixed. These are its symbols for those.
  std::map<std::string, Dim> fixed_sizes(const NamedSizes& sizes) {
    std::map<std::string, Dim> fixed;
    for (const auto& [name, traced] : sizes) {
      if (traced.is_constant() && fixed.emplace(name, traced).second)
        links_.not_compared.push_back(fmt::format(
            "other sizes of '{}' than {}, since only AFTER leaves it free", name, traced.constant()));
    }
    return fixed;
  }

  /// What AFTER declares is an obligation. Without an adapter it stays one of the wired graph, so that an
  /// input can refute it.
  void bind_sizes(Graph& feed, const Facts& facts) {
    std::set<ValueId> bound;
    for (const Output& output : feed.outputs) bound.insert(output.value);
    const bool is_plain =
        !asked_.input_adapter && asked_.empty_dims.empty() && bound.size() == feed.outputs.size();
    const auto fixed = fixed_sizes(named_sizes(feed, facts));
    std::map<std::string, Dim> sizes;
    for (size_t i = 0; i < after_.inputs.size(); ++i) {
      const Value& input = after_.values[after_.inputs[i].value];
      const ValueId value = feed.outputs[i].value;
      const auto own = std::ranges::find(feed.inputs, value, &Input::value);
      if (!is_plain) require_fit(input, facts[value].type, sizes, "AFTER");
      if (!is_plain || own == feed.inputs.end()) continue;
      std::optional<Type>& declared = feed.values[value].declared = input.declared;
      for (size_t axis = 0; declared && declared->dims && axis < declared->dims->size(); ++axis) {
        if (const auto size = fixed.find((*declared->dims)[axis].symbol_name()); size != fixed.end())
          (*declared->dims)[axis] = size->second;
      }
      own->foreign_name = after_.inputs[i].foreign_name;
      if (!crosses_) own->fallback = after_.inputs[i].fallback;
    }
    // The names of the sizes are AFTER's now, which an input that it does not take must not share.
    for (const Input& input : is_plain ? feed.inputs : std::vector<Input>()) {
      Type& type = feed.values[input.value].declared.value();
      for (size_t axis = 0; !bound.contains(input.value) && type.dims && axis < type.dims->size(); ++axis) {
        if (!(*type.dims)[axis].is_constant())
          (*type.dims)[axis] = Dim::symbol(fmt::format("{}[{}]", feed.values[input.value].name, axis));
      }
    }
  }

  /// Which of BEFORE's outputs --outputs names. Nothing if one of those has no partner.
  std::optional<std::vector<size_t>> chosen(const Ports& wanted, const Ports& given,
                                            const Partners& partners) const {
    std::set<size_t> places;
    for (size_t i = 0; asked_.outputs.empty() && i < wanted.size(); ++i) places.insert(i);
    for (const std::string& name : asked_.outputs) {
      const int own = port_named(wanted, name);
      const int port = port_named(given, name);
      if (own == kNone && port == kNone)
        throw InputError("--outputs: neither graph has an output '{}'. {}", name, interfaces());
      places.insert(own != kNone ? own
                                 : std::ranges::find(partners, port, &Partner::port) - partners.begin());
    }
    const auto is_met = [&](size_t place) { return place < wanted.size() && partners[place].port != kNone; };
    if (!std::ranges::all_of(places, is_met)) return std::nullopt;
    return std::vector(places.begin(), places.end());
  }

  static Graph taking_outputs_of(const Graph& graph, Ports& ports) {
    Graph collect;
    ports = outputs_of(graph);
    for (Port& port : ports) port.value = collect.add_input(port.name, {});
    return collect;
  }

  Facts new_outputs() const {
    const Graph& feed = result_.wirings[1].feed;
    const Facts fed = infer(feed, arguments_);
    Facts arguments;
    for (const Output& output : feed.outputs) arguments.push_back({fed[output.value].type});
    const Facts facts = infer(new_function_, arguments);
    Facts outputs;
    for (const Output& output : new_function_.outputs) outputs.push_back(facts[output.value]);
    return outputs;
  }

  void match_outputs() {
    Ports wanted;
    Ports given;
    Graph& old_collect = result_.wirings[0].collect = taking_outputs_of(before_, wanted);
    Graph& collect = result_.wirings[1].collect = taking_outputs_of(after_, given);
    if (asked_.output_adapter && unmet_.empty())
      adapt(*asked_.output_adapter, "--adapt-outputs", new_outputs(), given, collect);
    const Partners fixed = mapped(wanted, given, wanted);
    if (!unmet_.empty()) return;
    Partners partners = by_name(wanted, given, fixed);
    if (!chosen(wanted, given, partners) && (crosses_ || asked_.output_adapter))
      partners = by_position(wanted, given, fixed, !asked_.outputs.empty());
    const std::optional<std::vector<size_t>> places = chosen(wanted, given, partners);
    if (!places || (asked_.is_empty() && wanted.size() != given.size())) {
      unmet_ = fmt::format("the outputs were {}, and are now {}", names_of(wanted), names_of(given));
      return;
    }
    for (const size_t place : *places) {
      const Port& port = given[partners[place].port];
      const int own = port.is_adapted ? kNone : port_named(outputs_of(after_), port.name);
      (old_collect.outputs.emplace_back(before_.outputs[place])).value = wanted[place].value;
      collect.outputs.push_back(
          {port.value, wanted[place].name, "", own == kNone ? "" : after_.outputs[own].foreign_name});
      links_.outputs.push_back({wanted[place].name, port.is_adapted ? "" : port.name,
                                port.is_adapted ? By::Adapter : partners[place].by});
    }
    note_unread(old_collect, "BEFORE");
    note_unread(collect, "AFTER");
  }

  void note_unread(const Graph& collect, std::string_view side) {
    const std::vector<bool> is_read = live_nodes(collect);
    for (const Input& input : collect.inputs) {
      const Value& value = collect.values[input.value];
      if (!is_read[value.producer])
        links_.not_compared.push_back(fmt::format("output '{}' of {}", value.name, side));
    }
  }

  const Graph& before_;
  const Graph& after_;
  const Matching& asked_;
  const Facts arguments_;
  const bool crosses_ = crosses_dialects(before_, after_);
  std::set<std::string> unused_names_{asked_.names.begin(), asked_.names.end()};
  std::string unmet_;
  std::vector<std::string> ties_;
  Matched result_;
  Correspondence& links_ = result_.correspondence;
  const Graph new_function_ = obliged_after();
};

bool has_symbol(const Graph& graph, const std::string& symbol) {
  return std::ranges::any_of(input_facts(graph), [&](const Fact& fact) {
    return std::ranges::count(fact.type.dims.value_or(Dims{}), symbol, &Dim::symbol_name) > 0;
  });
}

}  // namespace

void Matching::take_empty_dims(Assumptions& assumptions, const Graph& before, const Graph& after) {
  std::erase_if(assumptions.dims, [&](const auto& entry) {
    const auto& [symbol, size] = entry;
    if (size != 0 || has_symbol(before, symbol) || !has_symbol(after, symbol)) return false;
    empty_dims.insert(symbol);
    return true;
  });
}

void Matching::use_names_of_before(Assumptions& assumptions, const Graph& before, const Graph& after) const {
  if (!crosses_dialects(before, after) || (assumptions.ranges.empty() && !assumptions.limits_sizes())) return;
  const std::optional<Matched> matched = match_interfaces(before, after, *this, {});
  const auto rename = [](auto& entries, std::string_view from, std::string_view to) {
    auto entry = entries.extract(std::string(from));
    if (!entry) return;
    entry.key() = to;
    if (!entries.insert(std::move(entry)).inserted)
      throw InputError("'{}' is '{}', so give only one of them", from, to);
  };
  const Ports old_ports = inputs_of(before);
  const Ports new_ports = inputs_of(after);
  for (const auto& link : matched ? matched->correspondence.inputs : std::vector<Correspondence::Link>()) {
    if (link.before.empty()) continue;
    if (port_named(old_ports, link.after) == kNone) rename(assumptions.ranges, link.after, link.before);
    const auto dims_in = [](const Graph& graph, const Ports& ports, const std::string& name) {
      return graph.values[ports[port_named(ports, name)].value].declared.value_or(Type{}).dims.value_or(
          Dims{});
    };
    const Dims old_dims = dims_in(before, old_ports, link.before);
    const Dims new_dims = dims_in(after, new_ports, link.after);
    for (size_t axis = 0; axis < std::min(old_dims.size(), new_dims.size()); ++axis) {
      const std::string from(new_dims[axis].symbol_name());
      const std::string to(old_dims[axis].symbol_name());
      if (from.empty() || to.empty() || has_symbol(before, from)) continue;
      rename(assumptions.dims, from, to);
      rename(assumptions.least_sizes, from, to);
      rename(assumptions.most_sizes, from, to);
    }
  }
}

std::vector<std::string> Correspondence::crossings() const {
  std::vector<std::string> warnings;
  for (const Link& link : inputs) {
    if (link.by == By::Position && link.before != link.after &&
        std::ranges::count(inputs, link.after, &Link::before) > 0)
      warnings.push_back(
          fmt::format("by position, AFTER's input '{0}' is '{1}'; if it should be '{0}', give --map {0}={0}",
                      link.after, link.before));
  }
  return warnings;
}

std::vector<std::string> Correspondence::lines() const {
  std::vector<std::string> lines;
  for (const auto& [word, links] : {std::pair("input", &inputs), {"output", &outputs}}) {
    for (const auto& [before, after, by] : *links) {
      lines.push_back(by == By::Emptiness ? fmt::format("{} '{}' is empty", word, after)
                      : by == By::Adapter
                          ? fmt::format("{} '{}{}' comes from the adapter", word, before, after)
                          : fmt::format("{} '{}' is '{}'", word, before, after));
    }
  }
  return lines;
}

bool crosses_dialects(const Graph& before, const Graph& after) {
  const auto is_bound = [](const Graph& graph) {
    return graph.dialect != nullptr || std::ranges::any_of(graph.nodes, &Node::is_operator);
  };
  return &dialect_of(before) != &dialect_of(after) && is_bound(before) && is_bound(after);
}

std::optional<Matched> match_interfaces(const Graph& before, const Graph& after, const Matching& asked,
                                        const Assumptions& assumptions) try {
  if (asked.is_empty() && (!crosses_dialects(before, after) || has_open_rank(before))) return std::nullopt;
  if (has_open_rank(before) || has_open_rank(after))
    throw InputError("interfaces can be matched only if each input has a rank");
  validate(after);
  return Matcher(before, after, asked, assumptions).run();
} catch (const Mismatch& error) {
  return Matched{.mismatch = error.what()};
} catch (const Unsupported& error) {
  return Matched{.observed = {.unmodelled = error.what(), .can_be_run = false}};
}

}  // namespace passproof
