#pragma once

#include <memory>
#include <span>
#include <string>

#include "load/io/rdma.h"

struct ibv_context;
struct ibv_cq;
struct ibv_mr;
struct ibv_pd;
struct ibv_qp;

namespace pciemon::load {

/// Two queue pairs of one RDMA card, connected to each other. The constructor loads libibverbs, so the rest of the
/// program works without it. Every function throws Error.
class RdmaLoop {
 public:
  static constexpr std::size_t kMessagesInABatch = 16;

  /// `device` is a name such as "mlx5_0". Without one it is the first with an active port.
  RdmaLoop(const std::string& device, std::size_t message_bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::span<std::uint8_t> source() const { return {memory_.as<std::uint8_t>(), batch_bytes()}; }
  [[nodiscard]] std::span<std::uint8_t> target() const { return {source().data() + batch_bytes(), batch_bytes()}; }

  /// Has the card copy the source to the target, and waits for it.
  void move_a_batch(RdmaOperation operation);

 private:
  [[nodiscard]] std::size_t batch_bytes() const { return kMessagesInABatch * message_bytes_; }
  void open(const std::string& device);
  void connect(ibv_qp* own, const ibv_qp* peer) const;

  std::size_t message_bytes_;
  Pages memory_;
  std::string name_;
  std::uint8_t port_ = 0;
  std::shared_ptr<ibv_context> context_;
  std::shared_ptr<ibv_pd> domain_;
  std::shared_ptr<ibv_mr> region_;
  std::shared_ptr<ibv_cq> completions_;
  std::shared_ptr<ibv_qp> requester_;
  std::shared_ptr<ibv_qp> responder_;
};

}  // namespace pciemon::load
