"""One look at the holders, beside lsof, among real processes with 100 open files each."""
import os
import subprocess

from daemons import ROOT


def cost_of(*command):
    """Seconds of CPU, and MB, of the best of three runs."""
    def once():
        said = subprocess.run(["/usr/bin/time", "--format=%U %S %M", *command], stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True, check=False).stderr
        user, system, kibibytes = map(float, said.splitlines()[-1].split())
        return user + system, kibibytes * 1024 / 1e6
    return min(once() for _ in range(3))


if __name__ == "__main__":
    # A tenth of them are devices, which cost more.
    files = [os.open("/dev/null" if number % 10 == 0 else __file__, os.O_RDONLY) for number in range(97)]
    sleepers = []
    try:
        for processes in (1_000, 10_000):
            sleepers += [subprocess.Popen(["sleep", "900"], pass_fds=files) for _ in range(processes - len(sleepers))]
            seconds, megabytes = cost_of(ROOT / "build/bin/pciemon", "holders")
            peer_seconds, peer_megabytes = cost_of("lsof", "-n", "-w", "/dev/zero")
            print(f"{processes:6} processes: {seconds:.2f} s and {megabytes:.0f} MB; lsof {peer_seconds:.2f} s and "
                  f"{peer_megabytes:.0f} MB; ratio {seconds / peer_seconds:.2f}")
    finally:
        for sleeper in sleepers:
            sleeper.kill()
