#include "bayes/writing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "support/numbers.hpp"

namespace hedgerow::bayes {
namespace {

// Less probable classes are left out of a node's list.
constexpr double kLeastListed = 1e-6;
// augur drops the confidences of a node whose entropy is 0.
constexpr double kLeastEntropy = 1e-12;
constexpr std::size_t kMeasuredValues = 4;

// One trait's fields, under the names that BEAST or `augur traits` gives them.
class TraitFields {
 public:
  TraitFields(const TraitAnswers& trait, std::size_t nodes, Format format)
      : trait_(trait), format_(format), key_(key_text(trait.name, format)) {
    for (const std::string& name : trait.classes) classes_.push_back(string_text(name, format));
    const auto is_class = [&](ClassId k) { return k >= 0 && std::cmp_less(k, classes_.size()); };
    const bool has_rows = trait.values.size() == nodes * width();
    if (classes_.empty()
            ? !has_rows
            : trait.predicted.size() != nodes || !std::ranges::all_of(trait.predicted, is_class) ||
                  !(has_rows || trait.values.empty())) {
      throw std::invalid_argument("each trait must have an answer for each node");
    }
  }

  const std::string& key() const { return key_; }

  // Calls `add(ending, value)` for each field. The trait's own has no ending, and comes first.
  template <class Add>
  void list(std::size_t node, const Add& add) const {
    if (!classes_.empty()) add("", classes_[trait_.predicted[node]]);
    if (trait_.values.empty()) return;
    const auto row = trait_.values.subspan(node * width(), width());
    if (!classes_.empty()) return list_classes(row, trait_.predicted[node], add);
    add("", number(row[0]));
    if (format_ != Format::kAuspice) add(".variance", number(row[1]));
    const std::array ends{number(row[2]), number(row[3])};
    add(format_ == Format::kAuspice ? "_confidence" : ".interval", list_text(ends, format_));
  }

 private:
  std::size_t width() const { return classes_.empty() ? kMeasuredValues : classes_.size(); }
  std::string number(double value) const { return number_text(value, format_); }

  template <class Add>
  void list_classes(std::span<const double> row, ClassId best, const Add& add) const {
    std::vector<ClassId> order{best};
    for (ClassId k = 0; std::cmp_less(k, row.size()); ++k) {
      if (k != best && row[k] >= kLeastListed) order.push_back(k);
    }
    std::sort(order.begin() + 1, order.end(),
              [&](ClassId a, ClassId b) { return std::pair(-row[a], a) < std::pair(-row[b], b); });
    std::vector<std::string> names, values;
    for (const ClassId k : order) {
      names.push_back(classes_[k]);
      values.push_back(number(row[k]));
    }
    if (format_ != Format::kAuspice) {
      add(".prob", values.front());
      add(".set", list_text(names, format_));
      add(".set.prob", list_text(values, format_));
      return;
    }
    for (std::size_t i = 0; i < names.size(); ++i) names[i] += ':' + values[i];
    add("_confidence", list_text(names, Format::kNexus));  // In braces, as JSON's objects are.
    double entropy = 0;
    for (const double value : row) entropy -= value > 0 ? value * std::log(value) : 0;
    add("_entropy", number(std::max(entropy, kLeastEntropy)));
  }

  const TraitAnswers& trait_;
  Format format_;
  std::string key_;
  std::vector<std::string> classes_;
};

// All the fields of a node, with distinct keys.
class NodeFields {
 public:
  NodeFields(const NodeNames& names, const TreeNotes& notes, const TreeAnswers& answers,
             Format format)
      : tree_(names.tree()), support_(answers.support), format_(format) {
    if (!support_.empty() && support_.size() != tree_.size()) {
      throw std::invalid_argument("there must be a support for each node, or none");
    }
    for (const TraitAnswers& trait : answers.traits) {
      trait_keys_.insert(traits_.emplace_back(trait, tree_.size(), format).key());
      for (const char* ending : {"", ".prob", ".set", ".set.prob", ".variance", ".interval"}) {
        reserved_.insert(key_text(trait.name + ending, format));
      }
    }
    if (format != Format::kAuspice) index_comments(notes.comments);
  }

  // They last until the next call.
  std::span<const Field> of(NodeId node, std::string_view name) {
    fields_.clear();
    // augur adds these up to each node's divergence, without which Auspice has nothing to draw.
    if (format_ == Format::kAuspice) add_number("branch_length", tree_.lengths()[node]);
    for (const TraitFields& trait : traits_) {
      trait.list(static_cast<std::size_t>(node), [&](std::string_view ending, std::string value) {
        std::string key = trait.key();
        key.insert(key.size() - (format_ == Format::kAuspice ? 1 : 0), ending);
        if (ending.empty() || !trait_keys_.contains(key)) {
          fields_.push_back({std::move(key), std::move(value)});
        }
      });
    }
    if (!support_.empty()) add_number("clade_support", support_[node]);
    if (const std::string_view label = tree_.names()[node]; !label.empty() && label != name) {
      add("original_label", string_text(label, format_));
    }
    if (const auto found = comments_.find(node); found != comments_.end()) keep(found->second);
    return fields_;
  }

 private:
  void index_comments(std::string_view text) {
    const auto next = [&] {
      const std::string_view part = text.substr(0, text.find('\0'));
      text.remove_prefix(std::min(part.size() + 1, text.size()));
      return part;
    };
    while (!text.empty()) {
      std::vector<std::string_view>& own = comments_[std::stoi(std::string(next()))];
      own.push_back(next());
    }
  }

  // A trait wins over any other field of its name.
  void add(std::string_view name, std::string value) {
    std::string key = key_text(name, format_);
    if (!trait_keys_.contains(key)) fields_.push_back({std::move(key), std::move(value)});
  }
  void add_number(std::string_view name, double value) { add(name, number_text(value, format_)); }

  // An input's field must not pass for an answer. A repeated key is numbered.
  void keep(std::span<const std::string_view> comments) {
    std::unordered_map<std::string, std::size_t> uses;
    for (const Field& field : fields_) uses[field.key] = 1;
    for (const std::string_view comment : comments) {
      for (Field& field : read_fields(comment, format_)) {
        if (reserved_.contains(field.key)) field.key.insert(0, "original_");
        for (std::size_t count = ++uses[field.key]; count > 1; count = ++uses[field.key]) {
          field.key += '_' + std::to_string(count);
        }
        fields_.push_back(std::move(field));
      }
    }
  }

  const RootedTree& tree_;
  std::span<const double> support_;
  Format format_;
  std::vector<TraitFields> traits_;
  std::unordered_set<std::string> trait_keys_, reserved_;
  std::unordered_map<NodeId, std::vector<std::string_view>> comments_;
  std::vector<Field> fields_;
};

void append_fields(std::string& text, std::span<const Field> fields, Format format) {
  text += format == Format::kNexus ? "[&" : format == Format::kNhx ? "[&&NHX:" : "{";
  for (const Field& field : fields) {
    if (&field != fields.data()) text += format == Format::kNhx ? ':' : ',';
    text.append(field.key).append(format == Format::kAuspice ? ":" : "=").append(field.value);
  }
  text += format == Format::kAuspice ? '}' : ']';
}

// Other readers turn an underscore outside quotes into a space.
void append_plain_or_quoted(std::string& text, std::string_view name) {
  const auto is_plain = [](char x) {
    return (x >= 'a' && x <= 'z') || (x >= 'A' && x <= 'Z') || (x >= '0' && x <= '9') || x == '.';
  };
  if (!std::ranges::all_of(name, is_plain)) return append_quoted(text, name);
  text += name;
}

std::string write_auspice(const NodeNames& names, NodeFields& fields, std::string_view version,
                          Job& job) {
  std::string text = R"({"generated_by":{"program":"hedgerow","version":)" +
                     string_text(version, Format::kAuspice) + R"(},"nodes":{)";
  Pacer pacer(job);
  for (NodeId node = 0; std::cmp_less(node, names.tree().size()); ++node) {
    pacer.step(100);
    const std::string name = names(node, false);
    text.append(node > 0 ? ",\n" : "\n").append(string_text(name, Format::kAuspice)).append(":");
    append_fields(text, fields.of(node, name), Format::kAuspice);
  }
  text += "}}\n";
  return text;
}

}  // namespace

std::string write_answers(const NodeNames& names, const TreeNotes& notes,
                          const TreeAnswers& answers, Format format, std::string_view version,
                          Job& job) {
  const RootedTree& tree = names.tree();
  NodeFields fields(names, notes, answers, format);
  if (format == Format::kAuspice) return write_auspice(names, fields, version, job);
  Pacer pacer(job);
  std::string text;
  if (format == Format::kNexus) {
    text = "#NEXUS\n\nBegin taxa;\n\tDimensions ntax=" + std::to_string(tree.leaves().size()) +
           ";\n\tTaxlabels\n\t\t";
    for (const NodeId leaf : tree.leaves()) {
      pacer.step(8);
      append_plain_or_quoted(text, names(leaf));
      text += "\n\t\t";
    }
    text += ";\nEnd;\n\nBegin trees;\n\ttree hedgerow = [&R] ";
  }
  append_newick(text, tree, job, [&](NodeId node) {
    pacer.step(100);
    // Biopython, and so augur, takes any number on an inner node of Newick for a support value.
    const std::string name = names(node, format == Format::kNexus);
    append_plain_or_quoted(text, name);
    if (format == Format::kNexus) append_fields(text, fields.of(node, name), format);
    if (node != tree.root() || notes.root_length) {
      append_number(text += ':',
                    node == tree.root() ? notes.root_length.value_or(0) : tree.lengths()[node]);
    }
    if (format == Format::kNhx) append_fields(text, fields.of(node, name), format);
  });
  text += format == Format::kNexus ? ";\nEnd;\n" : ";\n";
  return text;
}

}  // namespace hedgerow::bayes
