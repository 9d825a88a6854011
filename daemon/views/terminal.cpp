#include "views/terminal.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "host/error.h"

namespace pciemon::views {
namespace {

attr_t attributes_of(Style style, bool colours) {
  if (style == Style::kHeading) return A_REVERSE;
  if (style == Style::kDim) return A_DIM;
  if (style == Style::kPlain) return A_NORMAL;
  if (colours) return static_cast<attr_t>(COLOR_PAIR(static_cast<int>(style)));
  return style == Style::kGood ? A_NORMAL : A_BOLD;
}

}  // namespace

Terminal::Terminal() {
  if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1) screen_ = ::newterm(nullptr, stdout, stdin);
  if (screen_ == nullptr)
    throw Error("top needs a terminal whose TERM is known; for a pipe or a file, use 'pciemon stat'");
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(25);
  const char* no_color = std::getenv("NO_COLOR");
  colours_ = (no_color == nullptr || *no_color == '\0') && ::has_colors();
  if (!colours_) return;
  ::start_color();
  ::use_default_colors();
  ::init_pair(static_cast<short>(Style::kGood), COLOR_GREEN, -1);
  ::init_pair(static_cast<short>(Style::kWarning), COLOR_YELLOW, -1);
  ::init_pair(static_cast<short>(Style::kBad), COLOR_RED, -1);
}

Terminal::~Terminal() {
  ::endwin();
  ::delscreen(screen_);
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): ncurses keeps this object's state in globals
std::size_t Terminal::columns() const { return static_cast<std::size_t>(::getmaxx(stdscr)); }

std::size_t Terminal::rows() const { return static_cast<std::size_t>(::getmaxy(stdscr)); }

std::optional<int> Terminal::read_key() const {
  const std::map<int, int> keys{{KEY_UP, kUp},          {KEY_DOWN, kDown},       {KEY_PPAGE, kPageUp},
                                {KEY_NPAGE, kPageDown}, {KEY_BACKSPACE, kErase}, {0x7f, kErase},
                                {'\b', kErase}};
  const int key = ::wgetch(stdscr);
  if (key == ERR) return std::nullopt;
  return keys.contains(key) ? keys.at(key) : key;
}
// NOLINTEND(readability-convert-member-functions-to-static)

void Terminal::draw(const std::vector<Line>& lines) const {
  ::werase(stdscr);
  for (int row = 0; const Line& line : lines) {
    ::wmove(stdscr, row, 0);
    for (const Span& span : line) {
      if (::getcury(stdscr) != row) break;  // in a very narrow terminal
      ::wattrset(stdscr, static_cast<int>(attributes_of(span.style, colours_)));
      ::waddstr(stdscr, span.text.c_str());
    }
    ::wmove(stdscr, ++row, 0);
    if (::getcury(stdscr) == row) ::wclrtobot(stdscr);
  }
  ::wrefresh(stdscr);
}

}  // namespace pciemon::views
