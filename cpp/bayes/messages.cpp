#include "bayes/messages.hpp"

#include <stdexcept>
#include <vector>

#include "bayes/upward.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::bayes {
namespace {

using Node = Skeleton::Node;

// The pass from the root. Once an inner node has been reached, its slot in the upward pass holds
// the evidence from outside its subtree instead.
class DownwardPass {
 public:
  DownwardPass(const Skeleton& skeleton, UpwardPass<ExtendedFloat>& upward, double speed,
               BeliefSink& sink, std::span<double> leave_one_out, Job& job)
      : skeleton_(skeleton),
        nodes_(skeleton.nodes()),
        upward_(upward),
        evidence_(upward.evidence()),
        classes_(evidence_.size()),
        speed_(speed),
        sink_(sink),
        leave_one_out_(leave_one_out),
        pacer_(job),
        before_(classes_),
        others_(classes_),
        belief_(classes_) {}

  void run() {
    evidence_.clear(upward_.below(nodes_[0]));
    // Children are listed in the order of their visits. Their nodes lie all over the tree.
    const auto children = skeleton_.all_children();
    std::size_t fetched = 0;
    std::size_t wanted = kAhead;
    for (const Node& node : nodes_) {
      if (node.inner == Skeleton::kNone) continue;
      wanted += skeleton_.children(node).size();
      fetched = std::max(fetched, wanted - kAhead);
      for (; fetched < std::min(wanted, children.size()); ++fetched) {
        const NodeId id = nodes_[children[fetched]].id;
        prefetch(&skeleton_.tree().parent()[id]);
        prefetch(&skeleton_.tree().lengths()[id]);
      }
      visit(node);
    }
  }

 private:
  // Children are taken in blocks, so that the scratch space of a huge polytomy stays small.
  static constexpr std::size_t kBlock = 256;
  static constexpr std::size_t kAhead = 8;

  void send(std::int32_t child, ExtendedFloat* into) {
    pacer_.step(classes_);
    upward_.send(nodes_[child], decay_over<ExtendedFloat>(nodes_[child].up, speed_), into);
  }

  ExtendedFloat* rows(std::vector<ExtendedFloat>& scratch, std::size_t count) const {
    if (scratch.size() < count * classes_) scratch.resize(count * classes_);
    return scratch.data();
  }

  // The usual node, with each message computed once.
  void visit_fork(const Node& node, const Node& left, const Node& right) {
    pacer_.step(2 * classes_);
    ExtendedFloat* for_right = rows(after_child_, 2);
    ExtendedFloat* for_left = for_right + classes_;
    std::fill_n(for_right, 2 * classes_, ExtendedFloat());
    upward_.send(left, decay_over<ExtendedFloat>(left.up, speed_), for_right);
    upward_.send(right, decay_over<ExtendedFloat>(right.up, speed_), for_left);
    evidence_.copy(before_.data(), for_right);
    evidence_.absorb(before_.data(), for_left, ExtendedFloat(1));
    const ExtendedFloat* outside = upward_.below(node);
    evidence_.absorb(for_left, outside, ExtendedFloat(1));
    descend(node, for_left, left);
    evidence_.absorb(for_right, outside, ExtendedFloat(1));
    descend(node, for_right, right);
    finish(node);
  }

  // Reports an inner node, once `before_` holds the messages of all its children.
  void finish(const Node& node) {
    evidence_.cancel(before_.data());
    evidence_.absorb(before_.data(), upward_.below(node), ExtendedFloat(1));
    report(node, before_.data());
  }

  // Each child needs the product of all messages but its own. Dividing its own out would lose the
  // others' digits, so this multiplies those before it by those after it.
  void visit(const Node& node) {
    const auto children = skeleton_.children(node);
    if (children.size() == 2) return visit_fork(node, nodes_[children[0]], nodes_[children[1]]);
    const std::size_t blocks = (children.size() + kBlock - 1) / kBlock;
    const auto block_of = [&](std::size_t block) {
      return children.subspan(block * kBlock, std::min(kBlock, children.size() - block * kBlock));
    };

    ExtendedFloat* later = rows(after_block_, blocks + 1);
    evidence_.clear(later + (blocks > 0 ? blocks - 1 : 0) * classes_);
    for (std::size_t block = blocks; block-- > 1;) {
      ExtendedFloat* product = later + (block - 1) * classes_;
      evidence_.copy(product, product + classes_);
      for (const std::int32_t child : block_of(block)) send(child, product);
    }

    const ExtendedFloat* outside = upward_.below(node);
    evidence_.clear(before_.data());
    for (std::size_t block = 0; block < blocks; ++block) {
      const auto members = block_of(block);
      ExtendedFloat* after = rows(after_child_, members.size());
      evidence_.copy(after + (members.size() - 1) * classes_, later + block * classes_);
      for (std::size_t i = members.size() - 1; i > 0; --i) {
        evidence_.copy(after + (i - 1) * classes_, after + i * classes_);
        send(members[i], after + (i - 1) * classes_);
      }
      for (std::size_t i = 0; i < members.size(); ++i) {
        ExtendedFloat* siblings = after + i * classes_;
        if (i > 0 || block > 0) evidence_.absorb(siblings, before_.data(), ExtendedFloat(1));
        evidence_.cancel(siblings);
        evidence_.absorb(siblings, outside, ExtendedFloat(1));
        send(members[i], before_.data());
        descend(node, siblings, nodes_[members[i]]);
      }
    }
    finish(node);
  }

  // Carries `u`, the evidence on `top` from everything but `child`, down the chain between them.
  void descend(const Node& top, ExtendedFloat* u, const Node& child) {
    if (skeleton_.evidence_of(top).empty()) {
      evidence_.cancel(u);
    } else {
      evidence_.restrict_to(u, skeleton_.label_of(top));
    }
    const ExtendedFloat base = upward_.base(top);
    const ExtendedFloat mean = evidence_.mean(u);
    const auto carry = [&](Distance distance, ExtendedFloat* to) {
      const auto [keep, change] = decay_over<ExtendedFloat>(distance, speed_);
      evidence_.scale(to, u, keep / (base + change * mean));
    };

    // Distances from both ends are sums: a difference would lose a short branch beside a long one.
    const auto parent = skeleton_.tree().parent();
    const auto lengths = skeleton_.tree().lengths();
    chain_.clear();
    Distance from_child(lengths[child.id]);
    for (NodeId id = parent[child.id]; id != top.id; id = parent[id]) {
      pacer_.step();
      chain_.push_back({id, from_child});
      from_child += Distance(lengths[id]);
    }
    Distance from_top;
    for (auto link = chain_.rbegin(); link != chain_.rend(); ++link) {
      pacer_.step(classes_);
      from_top += Distance(lengths[link->id]);
      carry(from_top, belief_.data());
      upward_.send(child, decay_over<ExtendedFloat>(link->from_child, speed_), belief_.data());
      sink_.take({link->id, belief_, {}});
    }

    if (child.inner != Skeleton::kNone) {
      carry(child.up, upward_.below(child));
    } else {
      carry(child.up, others_.data());
      report(child, others_.data());
    }
  }

  void report(const Node& node, const ExtendedFloat* u) {
    sink_.take({node.id, {u, classes_}, skeleton_.evidence_of(node)});
    if (node.label == Skeleton::kNone || leave_one_out_.empty()) return;
    double* row = &leave_one_out_[static_cast<std::size_t>(node.label) * classes_];
    const ExtendedFloat factor = ExtendedFloat(1) / (ExtendedFloat(1) + evidence_.mean(u));
    for (std::size_t k = 0; k < classes_; ++k) {
      row[k] = std::min(
          static_cast<double>(evidence_.prior(k) * (ExtendedFloat(1) + u[k]) * factor), 1.0);
    }
  }

  struct Link {
    NodeId id;
    Distance from_child;
  };

  const Skeleton& skeleton_;
  std::span<const Node> nodes_;
  UpwardPass<ExtendedFloat>& upward_;
  const Evidence<ExtendedFloat>& evidence_;
  std::size_t classes_;
  double speed_;
  BeliefSink& sink_;
  std::span<double> leave_one_out_;
  Pacer pacer_;
  std::vector<ExtendedFloat> before_, others_, belief_, after_block_, after_child_;
  std::vector<Link> chain_;
};

}  // namespace

LogLikelihood pass_messages(const Skeleton& skeleton, const Prior& prior, double rate,
                            BeliefSink& sink, std::span<double> leave_one_out, Job& job) {
  if (!leave_one_out.empty() && leave_one_out.size() != skeleton.labels().size() * prior.size()) {
    throw std::invalid_argument("leave_one_out must have a row for each label");
  }
  const double speed = speed_of(rate, prior.size());
  UpwardPass<ExtendedFloat> upward(skeleton, prior);
  const ExtendedFloat probability = upward.run(speed, job);
  DownwardPass(skeleton, upward, speed, sink, leave_one_out, job).run();
  return LogLikelihood(probability);
}

}  // namespace hedgerow::bayes
