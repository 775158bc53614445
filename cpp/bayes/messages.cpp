#include "bayes/messages.hpp"

#include <stdexcept>
#include <vector>

#include "bayes/upward.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::bayes {
namespace {

using Joint = Skeleton::Joint;

// The pass from the root. Once an inner joint has been reached, its slot in the upward pass holds
// the evidence from outside its subtree instead.
class DownwardPass {
 public:
  DownwardPass(const Skeleton& skeleton, UpwardPass<Wide>& upward, double speed, BeliefSink& sink,
               std::span<double> leave_one_out, Job& job)
      : skeleton_(skeleton),
        joints_(skeleton.joints()),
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
    evidence_.clear(upward_.below(joints_[0]));
    // Children are listed in the order of their visits. Their nodes lie all over the tree.
    const auto children = skeleton_.all_children();
    std::size_t fetched = 0;
    std::size_t wanted = kAhead;
    for (const Joint& joint : joints_) {
      if (joint.inner == Skeleton::kNone) continue;
      wanted += skeleton_.children(joint).size();
      fetched = std::max(fetched, wanted - kAhead);
      for (; fetched < std::min(wanted, children.size()); ++fetched) {
        const NodeId node = joints_[children[fetched]].node;
        prefetch(&skeleton_.tree().parent()[node]);
        prefetch(&skeleton_.tree().lengths()[node]);
      }
      visit(joint);
    }
  }

 private:
  // Children are taken in blocks, so that the scratch space of a huge polytomy stays small.
  static constexpr std::size_t kBlock = 256;
  static constexpr std::size_t kAhead = 8;

  void send(std::int32_t child, Wide* into) {
    pacer_.step(classes_);
    upward_.send(joints_[child], decay_over<Wide>(joints_[child].up, speed_), into);
  }

  Wide* rows(std::vector<Wide>& scratch, std::size_t count) const {
    if (scratch.size() < count * classes_) scratch.resize(count * classes_);
    return scratch.data();
  }

  // The usual joint, with each message computed once.
  void visit_fork(const Joint& joint, const Joint& left, const Joint& right) {
    pacer_.step(2 * classes_);
    Wide* for_right = rows(after_child_, 2);
    Wide* for_left = for_right + classes_;
    std::fill_n(for_right, 2 * classes_, Wide());
    upward_.send(left, decay_over<Wide>(left.up, speed_), for_right);
    upward_.send(right, decay_over<Wide>(right.up, speed_), for_left);
    evidence_.copy(before_.data(), for_right);
    evidence_.absorb(before_.data(), for_left, Wide(1));
    const Wide* outside = upward_.below(joint);
    evidence_.absorb(for_left, outside, Wide(1));
    descend(joint, for_left, left);
    evidence_.absorb(for_right, outside, Wide(1));
    descend(joint, for_right, right);
    finish(joint);
  }

  // Reports an inner joint, once `before_` holds the messages of all its children.
  void finish(const Joint& joint) {
    evidence_.cancel(before_.data());
    evidence_.absorb(before_.data(), upward_.below(joint), Wide(1));
    report(joint, before_.data());
  }

  // Each child needs the product of all messages but its own. Dividing its own out would lose the
  // others' digits, so this multiplies those before it by those after it.
  void visit(const Joint& joint) {
    const auto children = skeleton_.children(joint);
    if (children.size() == 2) return visit_fork(joint, joints_[children[0]], joints_[children[1]]);
    const std::size_t blocks = (children.size() + kBlock - 1) / kBlock;
    const auto block_of = [&](std::size_t block) {
      return children.subspan(block * kBlock, std::min(kBlock, children.size() - block * kBlock));
    };

    Wide* later = rows(after_block_, blocks + 1);
    evidence_.clear(later + (blocks > 0 ? blocks - 1 : 0) * classes_);
    for (std::size_t block = blocks; block-- > 1;) {
      Wide* product = later + (block - 1) * classes_;
      evidence_.copy(product, product + classes_);
      for (const std::int32_t child : block_of(block)) send(child, product);
    }

    const Wide* outside = upward_.below(joint);
    evidence_.clear(before_.data());
    for (std::size_t block = 0; block < blocks; ++block) {
      const auto members = block_of(block);
      Wide* after = rows(after_child_, members.size());
      evidence_.copy(after + (members.size() - 1) * classes_, later + block * classes_);
      for (std::size_t i = members.size() - 1; i > 0; --i) {
        evidence_.copy(after + (i - 1) * classes_, after + i * classes_);
        send(members[i], after + (i - 1) * classes_);
      }
      for (std::size_t i = 0; i < members.size(); ++i) {
        Wide* siblings = after + i * classes_;
        if (i > 0 || block > 0) evidence_.absorb(siblings, before_.data(), Wide(1));
        evidence_.cancel(siblings);
        evidence_.absorb(siblings, outside, Wide(1));
        send(members[i], before_.data());
        descend(joint, siblings, joints_[members[i]]);
      }
    }
    finish(joint);
  }

  // Carries `u`, the evidence on `top` from everything but `child`, down the chain between them.
  void descend(const Joint& top, Wide* u, const Joint& child) {
    if (top.label == Skeleton::kNone) {
      evidence_.cancel(u);
    } else {
      evidence_.restrict_to(u, skeleton_.label_of(top));
    }
    const Wide base = UpwardPass<Wide>::base(top);
    const Wide mean = evidence_.mean(u);
    const auto carry = [&](Distance distance, Wide* to) {
      const auto [keep, change] = decay_over<Wide>(distance, speed_);
      evidence_.scale(to, u, keep / (base + change * mean));
    };

    // Distances from both ends are sums: a difference would lose a short branch beside a long one.
    const auto parent = skeleton_.tree().parent();
    const auto lengths = skeleton_.tree().lengths();
    chain_.clear();
    Distance from_child(lengths[child.node]);
    for (NodeId node = parent[child.node]; node != top.node; node = parent[node]) {
      pacer_.step();
      chain_.push_back({node, from_child});
      from_child += Distance(lengths[node]);
    }
    Distance from_top;
    for (auto link = chain_.rbegin(); link != chain_.rend(); ++link) {
      pacer_.step(classes_);
      from_top += Distance(lengths[link->node]);
      carry(from_top, belief_.data());
      upward_.send(child, decay_over<Wide>(link->from_child, speed_), belief_.data());
      sink_.take({link->node, belief_, {}});
    }

    if (child.inner != Skeleton::kNone) {
      carry(child.up, upward_.below(child));
    } else {
      carry(child.up, others_.data());
      report(child, others_.data());
    }
  }

  void report(const Joint& joint, const Wide* u) {
    sink_.take({joint.node, {u, classes_}, skeleton_.label_of(joint)});
    if (joint.label == Skeleton::kNone || leave_one_out_.empty()) return;
    double* row = &leave_one_out_[static_cast<std::size_t>(joint.label) * classes_];
    const Wide factor = Wide(1) / (Wide(1) + evidence_.mean(u));
    for (std::size_t k = 0; k < classes_; ++k) {
      row[k] = std::min(static_cast<double>(evidence_.prior(k) * (Wide(1) + u[k]) * factor), 1.0);
    }
  }

  struct Link {
    NodeId node;
    Distance from_child;
  };

  const Skeleton& skeleton_;
  std::span<const Joint> joints_;
  UpwardPass<Wide>& upward_;
  const Evidence<Wide>& evidence_;
  std::size_t classes_;
  double speed_;
  BeliefSink& sink_;
  std::span<double> leave_one_out_;
  Pacer pacer_;
  std::vector<Wide> before_, others_, belief_, after_block_, after_child_;
  std::vector<Link> chain_;
};

}  // namespace

double pass_messages(const Skeleton& skeleton, const Prior& prior, double rate, BeliefSink& sink,
                     std::span<double> leave_one_out, Job& job) {
  if (!leave_one_out.empty() && leave_one_out.size() != skeleton.labels().size() * prior.size()) {
    throw std::invalid_argument("leave_one_out must have a row for each label");
  }
  const double speed = speed_of(rate, prior.size());
  UpwardPass<Wide> upward(skeleton, prior);
  const Wide probability = upward.run(speed, job);
  DownwardPass(skeleton, upward, speed, sink, leave_one_out, job).run();
  if (probability.vanishes()) return -std::numeric_limits<double>::infinity();
  return std::min(probability.log(), 0.0);
}

}  // namespace hedgerow::bayes
