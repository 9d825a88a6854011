#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace pciemon::load {

using Complex = std::complex<double>;

/// Whether a length is 2^a 3^b 5^c.
bool is_fft_length(std::size_t length);
/// The valid lengths on either side of one that is not.
std::pair<std::size_t, std::size_t> nearest_fft_lengths(std::size_t length);

/// A transform that fits a cache: in place, by decimation in frequency, in stages of radix 2 to 5.
struct ShortFft {
  struct Stage {
    std::size_t radix = 0;
    std::size_t span = 0;           ///< The distance between a butterfly's points.
    std::vector<Complex> twiddles;  ///< radix - 1 for each of the span's butterflies.
  };

  explicit ShortFft(std::size_t points);

  std::size_t length;
  std::vector<Stage> stages;
  /// Where each frequency ends up. Code that reads the result looks it up here, which saves a pass to sort it.
  std::vector<std::uint32_t> position;
};

/// The powers of exp(-2 pi i / n), from two tables of about sqrt(n).
class Roots {
 public:
  explicit Roots(std::size_t n);
  [[nodiscard]] Complex operator()(std::size_t power) const;

 private:
  std::size_t n_;
  unsigned shift_;
  std::vector<Complex> coarse_;
  std::vector<Complex> fine_;
};

/// A length as rows x columns, both near its square root. The transform is a short one down each column, a twiddle and
/// a transposition, and a short one down each column of that: two passes over memory, whatever the length.
struct FftPlan {
  /// Throws Error unless the length is 2^a 3^b 5^c.
  explicit FftPlan(std::size_t points);

  std::size_t length;
  ShortFft first;   ///< Its length is the number of rows.
  ShortFft second;  ///< Its length is the number of columns.
  Roots roots;
};

}  // namespace pciemon::load
