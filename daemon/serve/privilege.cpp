#include "serve/privilege.h"

#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>
#include <vector>

#include "host/error.h"
#include "host/log.h"

namespace pciemon::serve {
namespace {

const uid_t kStartedAs = ::geteuid();

struct Account {
  std::string name;
  uid_t user;
  gid_t group;
};

Account unprivileged_account() {
  for (const char* name : {"pciemon", "nobody"}) {
    const passwd* entry = ::getpwnam(name);
    if (entry != nullptr && entry->pw_uid != 0) return {name, entry->pw_uid, entry->pw_gid};
  }
  constexpr unsigned kOverflowId = 65534;  // the kernel's own nobody, for an image without a passwd file
  return {"nobody", kOverflowId, kOverflowId};
}

void become(const Account& account) {
  if (::setgroups(0, nullptr) != 0 || ::setresgid(account.group, account.group, account.group) != 0 ||
      ::setresuid(account.user, account.user, account.user) != 0) {
    // Whoever withheld these two capabilities, or mapped no other user, has chosen the user for us.
    log::warning(system_failure("change from root to user " + account.name, errno,
                                "grant CAP_SETUID and CAP_SETGID as well, or start pciemon as another user")
                     .what());
  }
}

}  // namespace

void make_folder_for_unprivileged_user(const std::string& path) {
  constexpr mode_t kReadableByAll = 0755;
  // If this fails, the first write says so.
  if (::mkdir(path.c_str(), kReadableByAll) != 0 || ::geteuid() != 0) return;
  const Account account = unprivileged_account();
  if (::lchown(path.c_str(), account.user, account.group) != 0)
    log::warning(system_failure("give " + path + " to user " + account.name, errno).what());
}

bool is_trusted_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  if (peer.uid == 0 || peer.uid == kStartedAs) return true;

  std::vector<gid_t> groups(NGROUPS_MAX);
  size = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
  groups.resize(::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) == 0 ? size / sizeof(gid_t) : 0);
  groups.push_back(peer.gid);
  const group* ours = ::getgrnam("pciemon");
  return ours != nullptr && std::ranges::count(groups, ours->gr_gid) > 0;
}

std::string drop_privilege() {
  // This takes CAP_SETPCAP, and without it the flag below is enough: no program that is run can gain anything.
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) ::cap_drop_bound(capability);
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) throw system_failure("forbid new privileges", errno);
  if (::geteuid() == 0 || ::getuid() == 0) become(unprivileged_account());
  // Emptying the permitted and inheritable sets empties the ambient set too.
  const std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> none(::cap_init(), ::cap_free);
  if (!none || ::cap_set_proc(none.get()) != 0) throw system_failure("drop capabilities", errno);
  const passwd* entry = ::getpwuid(::geteuid());
  return entry != nullptr ? entry->pw_name : std::to_string(::geteuid());
}

}  // namespace pciemon::serve
