#pragma once

#include "host/clock.h"

/// Every period and threshold that decides who is counted when.
namespace pciemon::schedule {

/// Checks come in a batch at the start of each cycle. Four ports then take 13 enables a second.
inline constexpr Duration kCycle = std::chrono::milliseconds(300);
inline constexpr Duration kFirstCycle = std::chrono::milliseconds(600);
/// No check comes this soon after a run of `stat` is announced. In so short a run, one check could hide a whole burst.
inline constexpr Duration kClearRun = std::chrono::milliseconds(800);
/// However many runs start, a cycle ends after this long. Three such cycles still leave a gap that can be filled.
inline constexpr Duration kLongestCycle = std::chrono::milliseconds(900);
/// While a check runs, the reads of other ports are not watched, so it is as short as it can be timed.
inline constexpr Duration kCheck = std::chrono::milliseconds(2);

/// The end of a cycle that no check follows may wait this long for another wake-up, which is the usual time to a
/// sample.
inline constexpr Duration kLongestWaitForAWakeUp = std::chrono::milliseconds(100);
/// A shared stack that has never had traffic rests after this long. Any other does so once its last need has lapsed.
inline constexpr Duration kSilenceAtTheStart = std::chrono::seconds(3);

/// MMIO is known only from these checks. At this pace, the unknown start and end of 12 s of it cost under 5 %.
inline constexpr unsigned kCyclesPerPortCheck = 2;
inline constexpr unsigned kCyclesPerCalibration = 3;
inline constexpr unsigned kCyclesPerGuard = 3;
/// A lone port's free counter runs each peer guard for one of this many cycles, and counts MMIO reads in the others.
inline constexpr unsigned kCyclesPerLonePortGuard = 8;

/// A turn that interrupts a read watch takes only a part of its tick. Its own error depends on how often it comes,
/// and hardly on its length, while the watched reads suffer from every millisecond of it.
inline constexpr int kBriefTurnsInATick = 3;

/// From this rate on, peer traffic or an unexplained part gets turns. Less gets checks.
inline constexpr double kTurnWorthyBytesPerSecond = 1e6;
/// MMIO writes get turns once they are more than the doorbells that go with DMA.
inline constexpr double kHeavyMmioBytesPerSecond = 10e6;
inline constexpr double kDoorbellShareOfDma = 0.05;

/// How long a need lasts after its last sign. It is longer than the period of most workloads, or the turns would follow
/// the bursts, and overcount them.
inline constexpr Duration kNeedLasts = std::chrono::seconds(20);
/// How long a port gets turns on mere suspicion, to find out whether it is the one.
inline constexpr Duration kSuspicionLasts = std::chrono::seconds(1);

}  // namespace pciemon::schedule
