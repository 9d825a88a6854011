#pragma once

#include <optional>

#include "host/clock.h"
#include "views/top_screen.h"

struct screen;

namespace pciemon {

/// The whole terminal, through ncurses, restored when this is destroyed. It honours NO_COLOR.
class Terminal {
 public:
  /// Above every character.
  enum Key : int { kUp = 0x1000, kDown, kPageUp, kPageDown, kErase, kResize };

  /// Throws Error if there is no terminal that can be drawn on.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] std::size_t columns() const;
  [[nodiscard]] std::size_t rows() const;
  void draw(const std::vector<views::Line>& lines) const;
  /// A character or a Key, if one comes in time.
  [[nodiscard]] std::optional<int> read_key(Duration timeout) const;

 private:
  screen* screen_ = nullptr;
  bool colours_ = false;
};

}  // namespace pciemon
