#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "host/clock.h"

namespace pciemon::config {

/// A node of a YAML file that knows where it stands. Each reader throws an Error with the file, the line, the key and
/// the accepted form.
class YamlValue {
 public:
  using Reader = std::function<void(const YamlValue&)>;

  /// Refuses text that is oversized, deeply nested or full of aliases before any of it is built.
  static YamlValue parse(std::string_view saved, const std::string& file_name);

  /// Calls the reader of each key of a mapping, and refuses any other key.
  void read_keys(const std::map<std::string, Reader>& readers) const;
  /// The keys and values of a mapping whose keys the user chooses.
  [[nodiscard]] std::vector<std::pair<YamlValue, YamlValue>> entries() const;
  /// The items of a list. A single value counts as a list of one.
  [[nodiscard]] std::vector<YamlValue> items() const;

  [[nodiscard]] std::string text(std::string_view form = "text") const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] int integer(int least, int most) const;
  [[nodiscard]] Duration duration(Duration least, Duration most) const;
  [[nodiscard]] std::string one_of(const std::vector<std::string>& choices) const;

  /// The value as `convert` reads it, which returns an empty optional for text that is not of this `form`.
  template <typename Parse>
  [[nodiscard]] auto parsed(std::string_view form, Parse convert) const {
    auto value = convert(text(form));
    if (!value) expected(form);
    return *std::move(value);
  }

  /// "FILE:LINE: KEY: ", to start a message with.
  [[nodiscard]] std::string place() const;
  [[noreturn]] void expected(std::string_view form) const;
  [[noreturn]] void refuse(std::string_view why) const;

 private:
  YamlValue(const YAML::Node& node, std::string file_name, std::string path, int line)
      : node_(node), file_name_(std::move(file_name)), path_(std::move(path)), line_(line) {}

  YAML::Node node_;
  std::string file_name_;
  std::string path_;
  int line_;
};

/// Throws Error, also for a file of more than 256 KiB.
std::string read_small_file(const std::string& path);

}  // namespace pciemon::config
