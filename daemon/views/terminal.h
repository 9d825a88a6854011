#pragma once

#include <optional>

#include "views/top_screen.h"

struct screen;

namespace pciemon::views {

/// The whole terminal, through ncurses, restored when this is destroyed. It honours NO_COLOR.
class Terminal {
 public:
  /// Above every character.
  enum Key : int { kUp = 0x1000, kDown, kPageUp, kPageDown, kErase };

  /// Throws Error if there is no terminal that can be drawn on.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] std::size_t columns() const;
  [[nodiscard]] std::size_t rows() const;
  void draw(const std::vector<Line>& lines) const;
  /// A character or a Key, if one has been typed. It does not wait.
  [[nodiscard]] std::optional<int> read_key() const;

 private:
  screen* screen_ = nullptr;
  bool colours_ = false;
};

}  // namespace pciemon::views
