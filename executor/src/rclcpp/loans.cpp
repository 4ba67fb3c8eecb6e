#include "loans.hpp"

#include <utility>
#include <vector>

namespace event_queue_executor {

Loans::Scope::Scope(Loans& loans) : loans_(loans) {
  loans_.lending_ = true;
  if (loans_.any_) {
    loans_.watcher_.wake();
  }
}

Loans::Scope::~Scope() {
  loans_.lending_ = false;
  loans_.recall_dropped();
}

void Loans::add(const rclcpp::Waitable::WeakPtr& waitable) {
  const std::lock_guard lock(mutex_);
  loans_.emplace(waitable, nullptr);
  any_ = true;
}

void Loans::remove(const rclcpp::Waitable::WeakPtr& waitable) {
  std::unique_lock lock(mutex_);
  const auto removed = loans_.extract(waitable);
  any_ = !loans_.empty();
  lock.unlock();  // before the loan goes, which may run the waitable's destructor
}

Loans::Loan Loans::borrow(const rclcpp::Waitable::WeakPtr& waitable) {
  const std::lock_guard lock(mutex_);
  const auto found = loans_.find(waitable);
  if (found == loans_.end() || !lending_) {
    return nullptr;
  }
  Loan& loan = found->second;
  if (auto alive = loan || recalls_ > 0 ? nullptr : waitable.lock()) {
    loan = std::make_shared<const rclcpp::Waitable::SharedPtr>(std::move(alive));
  }
  return loan;
}

// Between spins it takes back every loan.
void Loans::recall() {
  std::vector<Loan> recalled;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [waitable, loan] : loans_) {
      if (loan && (!lending_ || waitable.use_count() == 1)) {
        recalled.push_back(std::move(loan));
      }
    }
    if (recalled.empty()) {
      return;
    }
    ++recalls_;
  }
  watcher_.sync();
  recalled.clear();
  --recalls_;
  if (lending_) {
    watcher_.wake();  // to borrow what was refused meanwhile
  }
}

}  // namespace event_queue_executor
