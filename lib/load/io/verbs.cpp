#include "load/io/verbs.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <infiniband/verbs.h>

#include <algorithm>

#include "host/error.h"
#include "host/text.h"

// A function of libibverbs by its name, with its own type.
#define PCIEMON_VERBS(name) reinterpret_cast<decltype(&::name)>(verbs_symbol(#name))

namespace pciemon::load {
namespace {

constexpr const char* kVerbsRemedy = "install libibverbs and the card's provider, as in ibverbs-providers";
constexpr Duration kLongestBatch = std::chrono::seconds(30);
constexpr int kEveryAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

void* verbs_symbol(const char* name) {
  static void* const library = ::dlopen("libibverbs.so.1", RTLD_NOW);
  void* symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw unavailable(fmt::format("cannot load {} from libibverbs.so.1; {}", name, kVerbsRemedy));
  return symbol;
}

template <typename Object, typename Release>
std::shared_ptr<Object> owned(Object* object, Release release, const std::string& operation, const char* remedy = "") {
  if (object == nullptr) throw system_failure(operation, errno, remedy);
  return {object, release};
}

ibv_port_attr attributes_of(ibv_context* context, std::uint8_t port) {
  ibv_port_attr attributes{};
  PCIEMON_VERBS(ibv_query_port)(context, port, reinterpret_cast<_compat_ibv_port_attr*>(&attributes));
  return attributes;
}

std::optional<std::uint8_t> active_port_of(ibv_context* context) {
  ibv_device_attr device{};
  PCIEMON_VERBS(ibv_query_device)(context, &device);
  for (std::uint8_t port = 1; port <= device.phys_port_cnt; ++port) {
    if (attributes_of(context, port).state == IBV_PORT_ACTIVE) return port;
  }
  return std::nullopt;
}

// On Ethernet the table starts with link-local addresses and RoCE v1, which not every card can loop back.
ibv_global_route route_to_itself(ibv_context* context, std::uint8_t port, int addresses) {
  ibv_global_route route{.hop_limit = 1};
  for (int index = 0; index < std::min(addresses, 256); ++index) {
    ibv_gid address{};
    if (PCIEMON_VERBS(ibv_query_gid)(context, port, index, &address) != 0 || address.global.interface_id == 0) continue;
    const bool is_ipv4 = address.global.subnet_prefix == 0;
    if (!is_ipv4 && route.dgid.global.interface_id != 0) continue;
    route.dgid = address;
    route.sgid_index = static_cast<std::uint8_t>(index);
  }
  return route;
}

}  // namespace

void RdmaLoop::open(const std::string& device) {
  int count = 0;
  const std::shared_ptr<ibv_device*> list(PCIEMON_VERBS(ibv_get_device_list)(&count), [](ibv_device** devices) {
    if (devices != nullptr) PCIEMON_VERBS(ibv_free_device_list)(devices);
  });
  std::vector<std::string> known;
  for (ibv_device* each : std::span(list.get(), static_cast<std::size_t>(list ? count : 0))) {
    name_ = known.emplace_back(printable(PCIEMON_VERBS(ibv_get_device_name)(each)));
    if (!device.empty() && name_ != device) continue;
    context_ = owned(PCIEMON_VERBS(ibv_open_device)(each), PCIEMON_VERBS(ibv_close_device), "open " + name_);
    port_ = active_port_of(context_.get()).value_or(0);
    if (port_ > 0) return;
  }
  if (known.empty()) throw unavailable(fmt::format("there is no RDMA device; {}", kVerbsRemedy));
  if (context_) throw not_ready(fmt::format("no port of {} is active", device.empty() ? join(known, ", ") : device));
  throw not_ready(fmt::format("there is no RDMA device '{}', only {}", printable(device), join(known, ", ")));
}

// The states and their attributes are those of ibv_modify_qp(3), for a reliable connection.
void RdmaLoop::connect(ibv_qp* own, const ibv_qp* peer) const {
  constexpr std::uint8_t kReadsInFlight = 8;
  const ibv_port_attr port = attributes_of(context_.get(), port_);
  ibv_qp_attr wanted{};
  const auto enter = [&](ibv_qp_state state, int given) {
    wanted.qp_state = state;
    if (const int failure = PCIEMON_VERBS(ibv_modify_qp)(own, &wanted, given | IBV_QP_STATE); failure != 0)
      throw unavailable(system_failure("connect " + name_ + " to itself", failure).what());  // as on iWARP
  };
  wanted.port_num = port_;
  wanted.qp_access_flags = kEveryAccess;
  enter(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);

  wanted.path_mtu = port.active_mtu;
  wanted.dest_qp_num = peer->qp_num;
  wanted.max_dest_rd_atomic = kReadsInFlight;
  wanted.min_rnr_timer = 12;
  wanted.ah_attr.port_num = port_;
  wanted.ah_attr.dlid = port.lid;
  if (port.link_layer == IBV_LINK_LAYER_ETHERNET || (port.flags & IBV_QPF_GRH_REQUIRED) != 0) {
    wanted.ah_attr.is_global = 1;
    wanted.ah_attr.grh = route_to_itself(context_.get(), port_, port.gid_tbl_len);
  }
  enter(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                         IBV_QP_MIN_RNR_TIMER);

  wanted.timeout = 18;  // a second: 4.096 us times two to this power
  wanted.retry_cnt = wanted.rnr_retry = 7;
  wanted.max_rd_atomic = kReadsInFlight;
  enter(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

RdmaLoop::RdmaLoop(const std::string& device, std::size_t message_bytes)
    : message_bytes_(message_bytes), memory_(2 * batch_bytes()) {
  open(device);
  const std::string operation = "make a queue on " + name_;
  domain_ = owned(PCIEMON_VERBS(ibv_alloc_pd)(context_.get()), PCIEMON_VERBS(ibv_dealloc_pd), operation);
  // Relaxed ordering, as in perftest. A card that lacks it ignores the flag.
  region_ = owned(PCIEMON_VERBS(ibv_reg_mr_iova2)(domain_.get(), memory_.as<void>(), 2 * batch_bytes(),
                                                  reinterpret_cast<std::uintptr_t>(memory_.as<void>()),
                                                  kEveryAccess | unsigned{IBV_ACCESS_RELAXED_ORDERING}),
                  PCIEMON_VERBS(ibv_dereg_mr), fmt::format("lock {} bytes for {}", 2 * batch_bytes(), name_),
                  "raise 'ulimit -l', or choose a smaller --size");
  completions_ = owned(PCIEMON_VERBS(ibv_create_cq)(context_.get(), kMessagesInABatch, nullptr, nullptr, 0),
                       PCIEMON_VERBS(ibv_destroy_cq), operation);
  for (std::shared_ptr<ibv_qp>* pair : {&requester_, &responder_}) {
    ibv_qp_init_attr wanted{.send_cq = completions_.get(),
                            .recv_cq = completions_.get(),
                            .cap = {kMessagesInABatch, 1, 1, 1, 0},
                            .qp_type = IBV_QPT_RC};
    *pair = owned(PCIEMON_VERBS(ibv_create_qp)(domain_.get(), &wanted), PCIEMON_VERBS(ibv_destroy_qp), operation);
  }
  connect(requester_.get(), responder_.get());
  connect(responder_.get(), requester_.get());
}

// Messages complete in order, so only the last one reports. A failure of any is reported all the same.
void RdmaLoop::move_a_batch(RdmaOperation operation) {
  const bool writes = operation == RdmaOperation::kWrite;
  const auto local = reinterpret_cast<std::uintptr_t>((writes ? source() : target()).data());
  const auto remote = reinterpret_cast<std::uintptr_t>((writes ? target() : source()).data());
  std::array<ibv_sge, kMessagesInABatch> pieces{};
  std::array<ibv_send_wr, kMessagesInABatch> requests{};
  for (std::size_t i = 0; i < kMessagesInABatch; ++i) {
    pieces.at(i) = {local + i * message_bytes_, static_cast<std::uint32_t>(message_bytes_), region_->lkey};
    ibv_send_wr& request = requests.at(i);
    request.next = i + 1 < kMessagesInABatch ? &requests.at(i + 1) : nullptr;
    request.sg_list = &pieces.at(i);
    request.num_sge = 1;
    request.opcode = writes ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
    request.wr.rdma = {remote + i * message_bytes_, region_->rkey};
  }
  requests.back().send_flags = IBV_SEND_SIGNALED;
  ibv_send_wr* refused = nullptr;
  if (const int failure = ibv_post_send(requester_.get(), requests.data(), &refused); failure != 0)
    throw system_failure("send through " + name_, failure);

  ibv_wc completion{};
  int completed = 0;
  for (const TimePoint end = SteadyClock().now() + kLongestBatch; completed == 0 && SteadyClock().now() < end;)
    completed = ibv_poll_cq(completions_.get(), 1, &completion);
  if (completed == 1 && completion.status == IBV_WC_SUCCESS) return;
  throw Error(fmt::format("cannot send through {}: {}", name_,
                          completed == 1 ? PCIEMON_VERBS(ibv_wc_status_str)(completion.status) : "it does not answer"));
}

}  // namespace pciemon::load
