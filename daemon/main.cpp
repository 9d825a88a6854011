#include <clocale>
#include <cstdlib>
#include <exception>

#include "commands/commands.h"
#include "runtime/report_file.h"

int main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "");  // for the width of names in a terminal; numbers stay as in C
  try {
    return pciemon::commands::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    pciemon::tell_user(error.what());
    return EXIT_FAILURE;
  }
}
