// The steps of a launch that are not cuFFT's. `make ptx` compiles this file.
//
// Every argument is 8 bytes wide, since gorgonia.org/cu copies 8 bytes for each.
// One warp takes up to ELEMENTS_PER_WARP elements of one row. So a million short
// rows and one long row both fill the GPU, and no sum ever mixes two rows.

typedef long long i64;
typedef unsigned long long u64;

// As in kernels.go.
#define ELEMENTS_PER_WARP 256
#define FRAMES_PER_WARP 16
#define TILE_SIDE 64

// As in kernels.go. The code of a complex integer type is COMPLEX_INTEGER plus that of its parts.
enum Type { F32, F64, C64, C128, I8, I16, I32, I64, U8, U16, U32, U64, I24, COMPLEX_INTEGER = 32 };

// The measurements of a row, as in measurements.go. They start as zeros.
// A maximum is kept as the bits of a double that is not negative. Those sort as
// integers do, with NaN above Inf.

struct RowScale {
  u64 peak;
  double scale;
};

struct Residual {
  double energy, squares;
  u64 worst;
};

struct ChecksumSums {
  double re, im;
  double energies[2];
};

// The elements of a row that this thread takes: first, first + 32, ... up to end.
struct Span {
  i64 row;
  unsigned first, end;
};

// find_span returns false for a thread that has no row.
__device__ static bool find_span(Span *s, i64 rows, i64 points) {
  unsigned warp = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  unsigned warps_per_row = (points + ELEMENTS_PER_WARP - 1) / ELEMENTS_PER_WARP;
  unsigned start = warp % warps_per_row * ELEMENTS_PER_WARP;
  s->row = warp / warps_per_row;
  s->first = start + threadIdx.x % 32;
  s->end = min(start + ELEMENTS_PER_WARP, (unsigned)points);
  return s->row < rows;
}

__device__ static bool leads_warp() { return threadIdx.x % 32 == 0; }

template <typename T> __device__ static T warp_sum(T v) {
  for (int gap = 16; gap > 0; gap /= 2) v += __shfl_down_sync(~0u, v, gap);
  return v;
}

__device__ static u64 warp_max(u64 v) {
  for (int gap = 16; gap > 0; gap /= 2) v = max(v, __shfl_down_sync(~0u, v, gap));
  return v;
}

__device__ static u64 magnitude_bits(double v) { return __double_as_longlong(v) & 0x7fffffffffffffffull; }

__device__ static double2 get(const void *p, i64 type, i64 i) {
  double re;
  switch ((int)type) {
  case C64: {
    float2 v = ((const float2 *)p)[i];
    return make_double2(v.x, v.y);
  }
  case C128: return ((const double2 *)p)[i];
  case F32: re = ((const float *)p)[i]; break;
  case F64: re = ((const double *)p)[i]; break;
  case I8: re = ((const signed char *)p)[i]; break;
  case I16: re = ((const short *)p)[i]; break;
  case I32: re = ((const int *)p)[i]; break;
  case I64: re = ((const i64 *)p)[i]; break;
  case U8: re = ((const unsigned char *)p)[i]; break;
  case U16: re = ((const unsigned short *)p)[i]; break;
  case U32: re = ((const unsigned *)p)[i]; break;
  case I24: {
    const unsigned char *b = (const unsigned char *)p + 3 * i;
    re = b[0] + 256 * b[1] + 65536 * (signed char)b[2];
    break;
  }
  default: re = ((const u64 *)p)[i];
  }
  return make_double2(re, 0);
}

// get_float is get for F32 and F64 alone.
__device__ static double get_float(const void *p, i64 type, i64 i) {
  return type == F32 ? ((const float *)p)[i] : ((const double *)p)[i];
}

// put writes a float type, dropping the imaginary part for a real one.
__device__ static void put(void *p, i64 type, i64 i, double2 v) {
  switch ((int)type) {
  case F32: ((float *)p)[i] = v.x; break;
  case F64: ((double *)p)[i] = v.x; break;
  case C64: ((float2 *)p)[i] = make_float2(v.x, v.y); break;
  default: ((double2 *)p)[i] = v;
  }
}

struct Index {
  unsigned i, j, k;
};

__device__ static Index split(unsigned at, unsigned n1, unsigned n2) {
  unsigned line = at / n2;
  return {line / n1, line % n1, at % n2};
}

__device__ static unsigned mirrored(unsigned i, unsigned n) { return i == 0 ? 0 : n - i; }

// An input has arrays of s0 x s1 x s2, and is read as rows of n0 x n1 x n2.
// If frames is not 0, each array gives that many rows, which are n2 long.
struct Input {
  const void *data;
  i64 type, dist;
  double offset, scale;
  i64 s0, s1, s2, n0, n1, n2, half_of, frames, start, hop, reflect;

  __device__ double2 sample(i64 i) const {
    if (type <= C128) return get(data, type, i);
    if (type < COMPLEX_INTEGER) return make_double2((get(data, type, i).x - offset) * scale, 0);
    double re = get(data, type - COMPLEX_INTEGER, 2 * i).x;
    double im = get(data, type - COMPLEX_INTEGER, 2 * i + 1).x;
    return make_double2((re - offset) * scale, (im - offset) * scale);
  }

  __device__ double2 framed(unsigned row, unsigned at) const {
    i64 i = start + row % (unsigned)frames * hop + at;
    if (i < 0 || i >= s2) {
      if (!reflect) return make_double2(0, 0);
      i = i < 0 ? -i : 2 * (s2 - 1) - i;
    }
    return sample(row / (unsigned)frames * dist + i);
  }

  __device__ double2 padded(i64 row, unsigned i, unsigned j, unsigned k) const {
    if (i >= s0 || j >= s1 || k >= s2) return make_double2(0, 0);
    return sample(row * dist + (i * s1 + j) * s2 + k);
  }

  // At some sizes cuFFT uses the imaginary parts at DC and Nyquist, which NumPy
  // ignores, so those planes are replaced by their Hermitian parts.
  __device__ double2 read(i64 row, unsigned at) const {
    if (frames) return framed(row, at);
    Index x = split(at, n1, n2);
    double2 v = padded(row, x.i, x.j, x.k);
    if (half_of == 0 || (x.k != 0 && 2 * (i64)x.k != half_of)) return v;
    unsigned i = mirrored(x.i, n0), j = mirrored(x.j, n1);
    if (i == x.i && j == x.j) return make_double2(v.x, 0);
    double2 m = padded(row, i, j, x.k);
    return make_double2(v.x / 2 + m.x / 2, v.y / 2 - m.y / 2);
  }
};

#define INPUT_ARGUMENTS                                                                                                \
  RowScale *scales, const void *data, i64 type, i64 dist, double offset, double scale, i64 s0, i64 s1, i64 s2, i64 n0, \
      i64 n1, i64 n2, i64 half_of, i64 frames, i64 start, i64 hop, i64 reflect
#define INPUT {data, type, dist, offset, scale, s0, s1, s2, n0, n1, n2, half_of, frames, start, hop, reflect}

extern "C" __global__ void find_peak(i64 rows, i64 points, INPUT_ARGUMENTS) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  Input in = INPUT;
  u64 peak = 0;
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 v = in.read(s.row, at);
    peak = max(peak, max(magnitude_bits(v.x), magnitude_bits(v.y)));
  }
  peak = warp_max(peak);
  if (leads_warp()) atomicMax(&scales[s.row].peak, peak);
}

__device__ static double power_of_two(i64 exponent) { return __longlong_as_double((exponent + 1023) << 52); }

// choose_scale records the row's scale, once its peak is known, and returns the reciprocal.
__device__ static double choose_scale(RowScale *scales, Span s) {
  u64 peak = scales[s.row].peak;
  i64 exponent = peak == 0 ? 0 : min(max((i64)(peak >> 52) - 1023, -1000ll), 1000ll);
  if (s.first == 0) scales[s.row].scale = power_of_two(exponent);
  return power_of_two(-exponent);
}

extern "C" __global__ void load(i64 rows, i64 points, INPUT_ARGUMENTS, void *dst, i64 dst_type) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  Input in = INPUT;
  double factor = choose_scale(scales, s);
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 v = in.read(s.row, at);
    put(dst, dst_type, s.row * points + at, make_double2(v.x * factor, v.y * factor));
  }
}

// A frame's sums of d and of t·d, where d is a sample minus the first one, and t counts from the middle.
struct Moments {
  double2 sum, moment;
};

extern "C" __global__ void find_trend(i64 rows, i64 points, INPUT_ARGUMENTS, Moments *moments) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  Input in = INPUT;
  double factor = choose_scale(scales, s);
  double2 origin = in.framed(s.row, 0);
  Moments m = {};
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 v = in.framed(s.row, at);
    double re = v.x * factor - origin.x * factor;
    double im = v.y * factor - origin.y * factor;
    double t = at - (n2 - 1) * 0.5;
    m.sum.x += re;
    m.sum.y += im;
    m.moment.x += t * re;
    m.moment.y += t * im;
  }
  m.sum = make_double2(warp_sum(m.sum.x), warp_sum(m.sum.y));
  m.moment = make_double2(warp_sum(m.moment.x), warp_sum(m.moment.y));
  if (leads_warp()) {
    Moments *all = &moments[s.row];
    atomicAdd(&all->sum.x, m.sum.x);
    atomicAdd(&all->sum.y, m.sum.y);
    atomicAdd(&all->moment.x, m.moment.x);
    atomicAdd(&all->moment.y, m.moment.y);
  }
}

// As device.Trend.
enum Trend { NO_TREND, MEAN, LINE };

extern "C" __global__ void frame(i64 rows, i64 points, INPUT_ARGUMENTS, void *dst, i64 dst_type,
                                 const Moments *moments, i64 trend, const double *window) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  Input in = INPUT;
  double factor = choose_scale(scales, s);
  double n = n2;
  double2 level = {}, slope = {};
  if (trend != NO_TREND) {
    Moments m = moments[s.row];
    double2 origin = in.framed(s.row, 0);
    level = make_double2(origin.x * factor + m.sum.x / n, origin.y * factor + m.sum.y / n);
    double spread = n * (n * n - 1) / 12;
    if (trend == LINE && n > 1) slope = make_double2(m.moment.x / spread, m.moment.y / spread);
  }
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 v = {};
    if (at < n2) {
      double t = at - (n - 1) * 0.5;
      double weight = window ? window[at] : 1;
      v = in.framed(s.row, at);
      v.x = (v.x * factor - level.x - slope.x * t) * weight;
      v.y = (v.y * factor - level.y - slope.y * t) * weight;
    }
    put(dst, dst_type, s.row * points + at, v);
  }
}

// convert copies rows of n0 x n1 x src_last into rows of n0 x n1 x n2. Where n2
// is the longer, src is a half spectrum and the rest is its mirror image.
extern "C" __global__ void convert(i64 rows, i64 points, void *dst, i64 dst_type, i64 n0, i64 n1, i64 n2,
                                   const void *src, i64 src_type, i64 src_last) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  for (unsigned at = s.first; at < s.end; at += 32) {
    Index x = split(at, n1, n2);
    bool stored = x.k < src_last;
    if (!stored) x = {mirrored(x.i, n0), mirrored(x.j, n1), mirrored(x.k, n2)};
    double2 v = get(src, src_type, ((s.row * n0 + x.i) * n1 + x.j) * src_last + x.k);
    put(dst, dst_type, s.row * points + at, make_double2(v.x, stored ? v.y : -v.y));
  }
}

// is_doubled says whether a half spectrum leaves out the mirror image of bin k.
__device__ static bool is_doubled(unsigned k, i64 half_of) { return k > 0 && 2 * (i64)k < half_of; }

extern "C" __global__ void compare(i64 rows, i64 points, Residual *residuals, const void *got, const void *want,
                                   i64 type, double scale, i64 n2, i64 half_of) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  double energy = 0, squares = 0;
  u64 worst = 0;
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 g = get(got, type, s.row * points + at);
    double2 w = get(want, type, s.row * points + at);
    double re = g.x * scale - w.x;
    double im = g.y * scale - w.y;
    double square = re * re + im * im;
    double weight = is_doubled(at % (unsigned)n2, half_of) ? 2 : 1;
    energy += weight * (w.x * w.x + w.y * w.y);
    squares += weight * square;
    worst = max(worst, magnitude_bits(square));
  }
  energy = warp_sum(energy);
  squares = warp_sum(squares);
  worst = warp_max(worst);
  if (leads_warp()) {
    atomicAdd(&residuals[s.row].energy, energy);
    atomicAdd(&residuals[s.row].squares, squares);
    atomicMax(&residuals[s.row].worst, worst);
  }
}

// As in checks.go.
enum Side { IN_SIDE, OUT_SIDE };

// checksum adds one side of a Checksum. A row has length elements. If that is
// more than points, each warp goes over the row in several rounds.
extern "C" __global__ void checksum(i64 rows, i64 points, ChecksumSums *sums, const void *src, i64 type, i64 length,
                                    const double2 *weights, i64 side) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  double re = 0, im = 0, energy = 0;
  for (i64 base = 0; base < length; base += points) {
    for (i64 at = base + s.first; at < min(base + s.end, length); at += 32) {
      double2 v = get(src, type, s.row * length + at);
      double2 w = weights[at];
      re += v.x * w.x - v.y * w.y;
      im += v.x * w.y + v.y * w.x;
      energy += v.x * v.x + v.y * v.y;
    }
  }
  re = warp_sum(re);
  im = warp_sum(im);
  energy = warp_sum(energy);
  if (leads_warp()) {
    atomicAdd(&sums[s.row].re, side == OUT_SIDE ? re : -re);
    atomicAdd(&sums[s.row].im, side == OUT_SIDE ? im : -im);
    atomicAdd(&sums[s.row].energies[side], energy);
  }
}

// cross_checksum goes over a row as checksum does. It checks cross, so the two
// share no arithmetic: this one multiplies the weight by right first.
extern "C" __global__ void cross_checksum(i64 rows, i64 points, ChecksumSums *sums, const void *left, const void *right,
                                          i64 type, i64 length, const double2 *weights) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  double re = 0, im = 0, left_energy = 0, right_energy = 0;
  for (i64 base = 0; base < length; base += points) {
    for (i64 at = base + s.first; at < min(base + s.end, length); at += 32) {
      double2 l = get(left, type, s.row * length + at);
      double2 r = get(right, type, s.row * length + at);
      double2 w = weights[at];
      double2 weighted = make_double2(w.x * r.x - w.y * r.y, w.x * r.y + w.y * r.x);
      re += weighted.x * l.x + weighted.y * l.y;
      im += weighted.y * l.x - weighted.x * l.y;
      left_energy += l.x * l.x + l.y * l.y;
      right_energy += r.x * r.x + r.y * r.y;
    }
  }
  re = warp_sum(re);
  im = warp_sum(im);
  left_energy = warp_sum(left_energy);
  right_energy = warp_sum(right_energy);
  if (leads_warp()) {
    atomicAdd(&sums[s.row].re, re);
    atomicAdd(&sums[s.row].im, im);
    atomicAdd(&sums[s.row].energies[0], left_energy);
    atomicAdd(&sums[s.row].energies[1], right_energy);
  }
}

extern "C" __global__ void cross(i64 rows, i64 points, void *dst, const void *left, const void *right, i64 type,
                                 i64 half_of) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 l = get(left, type, s.row * points + at);
    double2 r = get(right, type, s.row * points + at);
    double re = l.x * r.x + l.y * r.y;
    // __dmul_rn forbids a fused multiply-add, so that a buffer crossed with itself is exactly real.
    double im = __dmul_rn(l.x, r.y) - __dmul_rn(l.y, r.x);
    double weight = is_doubled(at, half_of) ? 2 : 1;
    put(dst, type, s.row * points + at, make_double2(weight * re, weight * im));
  }
}

extern "C" __global__ void multiply(i64 rows, i64 points, void *dst, const void *src, const void *by, i64 type) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 v = get(src, type, s.row * points + at);
    double2 h = get(by, type, at);
    put(dst, type, s.row * points + at, make_double2(v.x * h.x - v.y * h.y, v.x * h.y + v.y * h.x));
  }
}

// resample is device.Resample on rows of src_points. Each output has one thread, or one whole warp.
extern "C" __global__ void resample(i64 rows, i64 outputs, void *dst, const void *src, i64 type, i64 src_points,
                                    const void *phases, i64 phases_type, i64 up, i64 down, i64 offset, i64 taps,
                                    i64 threads_per_output) {
  i64 thread = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  i64 output = thread / threads_per_output;
  if (output >= rows * outputs) return;
  i64 position = output % outputs * down + offset;
  i64 first_sample = output / outputs * src_points + position / up;
  i64 first_tap = position % up * taps;
  double2 sum = {};
  for (i64 j = thread % threads_per_output; j < taps; j += threads_per_output) {
    double2 v = get(src, type, first_sample + j);
    double tap = get_float(phases, phases_type, first_tap + j);
    sum.x += tap * v.x;
    sum.y += tap * v.y;
  }
  if (threads_per_output > 1) sum = make_double2(warp_sum(sum.x), warp_sum(sum.y));
  if (thread % threads_per_output == 0) put(dst, type, output, sum);
}

// As device.Value.
enum Value { SAME, MAGNITUDE, POWER, PHASE };

__device__ static unsigned shifted(unsigned i, unsigned n, bool shift) { return shift ? (i + (n + 1) / 2) % n : i; }

// pick reads rows of n0 x n1 x n2, and writes rows of n0 x n1 x count.
extern "C" __global__ void pick(i64 rows, i64 points, void *dst, i64 dst_type, const void *src, i64 src_type, i64 n0,
                                i64 n1, i64 n2, i64 count, i64 first, i64 shift, i64 value, i64 half_of) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  for (unsigned at = s.first; at < s.end; at += 32) {
    Index x = split(at, n1, count);
    x = {shifted(x.i, n0, shift), shifted(x.j, n1, shift), shifted(first + x.k, n2, shift)};
    double2 v = get(src, src_type, ((s.row * n0 + x.i) * n1 + x.j) * n2 + x.k);
    double power = v.x * v.x + v.y * v.y;
    if (value == MAGNITUDE) v.x = sqrt(power);
    if (value == POWER) v.x = is_doubled(x.k, half_of) ? 2 * power : power;
    if (value == PHASE) v.x = atan2(v.y == 0 ? 0.0 : v.y, v.x == 0 ? 0.0 : v.x); // -0 would turn pi into -pi
    put(dst, dst_type, s.row * points + at, v);
  }
}

// As device.Rescale.Factors. A pointer is null if the Rescale names fewer inputs.
struct Factors {
  double first, second;
};

__device__ static Factors factors_of(const RowScale *first_scales, const RowScale *second_scales, i64 row) {
  double first = first_scales ? first_scales[row].scale : 1;
  double second = second_scales ? second_scales[row].scale : 1;
  if ((first > 1) != (second > 1)) return {first * second, 1};
  return {first, second};
}

// The arguments that every output step has.
#define OUTPUT_ARGUMENTS                                                                                               \
  const void *src, i64 type, double scale, const RowScale *first_scales, const RowScale *second_scales

extern "C" __global__ void store(i64 rows, i64 points, void *dst, OUTPUT_ARGUMENTS, double decibels, double floor_db,
                                 bool *overflowed) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  Factors f = factors_of(first_scales, second_scales, s.row);
  double gain = decibels == 0 ? 0 : log10(scale) + log10(f.first) + log10(f.second);
  bool single = type == F32 || type == C64;
  bool finite = true;
  for (unsigned at = s.first; at < s.end; at += 32) {
    double2 v = get(src, type, s.row * points + at);
    if (decibels == 0) {
      v = make_double2(v.x * scale * f.first * f.second, v.y * scale * f.first * f.second);
    } else {
      v.x = decibels * (log10(v.x < 0 ? 0.0 : v.x) + gain);
      if (v.x < floor_db) v.x = floor_db;
    }
    put(dst, type, s.row * points + at, v);
    finite &= single ? isfinite((float)v.x) && isfinite((float)v.y) : isfinite(v.x) && isfinite(v.y);
  }
  if (!finite) overflowed[s.row] = true;
}

// reduce adds to an output of zeros, and takes src as real numbers. Its rows are
// slabs of up to FRAMES_PER_WARP frames of one array. An array's frames go into
// some groups of group_frames each. The first group had earlier_frames before this launch.
extern "C" __global__ void reduce(i64 rows, i64 points, double *dst, OUTPUT_ARGUMENTS, i64 frames, i64 groups,
                                  i64 group_frames, i64 earlier_frames, i64 is_max) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  i64 slabs = (frames + FRAMES_PER_WARP - 1) / FRAMES_PER_WARP;
  i64 array = s.row / slabs;
  i64 start = s.row % slabs * FRAMES_PER_WARP;
  i64 slab_end = min(start + FRAMES_PER_WARP, frames);
  // Each round takes the slab's frames that are in one group.
  for (i64 group = (earlier_frames + start) / group_frames; start < slab_end; group++) {
    i64 end = min(slab_end, (group + 1) * group_frames - earlier_frames);
    double *totals = dst + (array * groups + group) * points;
    for (unsigned at = s.first; at < s.end; at += 32) {
      double sum = 0;
      u64 largest = 0;
      for (i64 row = array * frames + start; row < array * frames + end; row++) {
        Factors f = factors_of(first_scales, second_scales, row);
        double v = get_float(src, type, row * points + at) * scale * f.first * f.second;
        sum += v;
        largest = max(largest, magnitude_bits(v));
      }
      if (is_max) atomicMax((u64 *)&totals[at], largest);
      else atomicAdd(&totals[at], sum);
    }
    start = end;
  }
}

// overlap_add adds to an output of zeros, and takes src as real numbers. Each number is
// one atomic sum, so a thread's work does not grow with the number of frames that overlap.
extern "C" __global__ void overlap_add(i64 rows, i64 points, double *dst, OUTPUT_ARGUMENTS, i64 frames, i64 hop) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  Factors f = factors_of(first_scales, second_scales, s.row);
  i64 array_length = (frames - 1) * hop + points;
  double *totals = dst + s.row / frames * array_length + s.row % frames * hop;
  for (unsigned at = s.first; at < s.end; at += 32) {
    atomicAdd(&totals[at], get_float(src, type, s.row * points + at) * scale * f.first * f.second);
  }
}

// As device.OutputHash. Its rows are arrays, and its points are words.
extern "C" __global__ void output_hash(i64 rows, i64 points, u64 *hashes, const unsigned *output) {
  Span s;
  if (!find_span(&s, rows, points)) return;
  u64 sum = 0;
  for (unsigned at = s.first; at < s.end; at += 32) sum += (output[s.row * points + at] + 1ull) * (2ull * at + 1);
  sum = warp_sum(sum);
  if (leads_warp()) atomicAdd(&hashes[s.row], sum);
}

// Matrix products: dst[row][i] is the dot product of src[row] and matrix[i]. A block has 256 threads.

template <typename T> struct Kahan {
  T sum, excess;

  __device__ void add(T v) {
    v -= excess;
    T next = sum + v;
    excess = next - sum - v;
    sum = next;
  }
};

#define DEPTH 16 // terms of each sum that a block holds in shared memory at a time

// A block computes a tile of dst, and each thread 4 x 4 of that.
template <typename T>
__device__ static void matmul_tiles(i64 rows, i64 outs, i64 length, T *dst, const T *src, const T *matrix) {
  __shared__ T a[DEPTH][TILE_SIDE + 1], b[DEPTH][TILE_SIDE + 1];
  i64 tiles_across = (outs + TILE_SIDE - 1) / TILE_SIDE;
  i64 row = blockIdx.x / tiles_across * TILE_SIDE;
  i64 out = blockIdx.x % tiles_across * TILE_SIDE;
  int x = threadIdx.x % 16, y = threadIdx.x / 16;
  Kahan<T> totals[4][4] = {};
  for (i64 k = 0; k < length; k += DEPTH) {
    for (int line = y; line < TILE_SIDE; line += 16) {
      a[x][line] = k + x < length && row + line < rows ? src[(row + line) * length + k + x] : 0;
      b[x][line] = k + x < length && out + line < outs ? matrix[(out + line) * length + k + x] : 0;
    }
    __syncthreads();
    T parts[4][4] = {};
#pragma unroll 4
    for (int d = 0; d < DEPTH; d++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) parts[i][j] += a[d][y + 16 * i] * b[d][x + 16 * j];
    for (int i = 0; i < 4; i++)
      for (int j = 0; j < 4; j++) totals[i][j].add(parts[i][j]);
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      if (row + y + 16 * i < rows && out + x + 16 * j < outs) dst[(row + y + 16 * i) * outs + out + x + 16 * j] = totals[i][j].sum;
}

// A block computes one number of dst.
template <typename T>
__device__ static void matmul_dots(i64 outs, i64 length, T *dst, const T *src, const T *matrix) {
  __shared__ T warp_sums[8];
  src += blockIdx.x / outs * length;
  matrix += blockIdx.x % outs * length;
  Kahan<T> total = {};
#pragma unroll 4
  for (i64 k = threadIdx.x; k < length; k += 256) total.add(src[k] * matrix[k]);
  T sum = warp_sum(total.sum);
  if (leads_warp()) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 32) sum = warp_sum(threadIdx.x < 8 ? warp_sums[threadIdx.x] : (T)0);
  if (threadIdx.x == 0) dst[blockIdx.x] = sum;
}

#define MATMUL(name, T)                                                                                                \
  extern "C" __global__ void __launch_bounds__(256)                                                                    \
      name(i64 rows, i64 outs, i64 length, T *dst, const T *src, const T *matrix, i64 tiled) {                         \
    if (tiled) matmul_tiles(rows, outs, length, dst, src, matrix);                                                     \
    else matmul_dots(outs, length, dst, src, matrix);                                                                  \
  }

MATMUL(matmul_float32, float)
MATMUL(matmul_float64, double)
