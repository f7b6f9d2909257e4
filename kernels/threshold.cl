// Automatic thresholds, found on the device so that no frame waits for the host.
// src/count/plan/threshold.rs has the same methods, with their reasons.

enum { METHOD_AUTO, METHOD_OTSU, METHOD_TRIANGLE };
enum {
    UNIT_SCALE = 1024,
    NOISE_WIDTHS = 5,
    ROUNDING_LEVELS = 3,
    NOISE_ROUNDS = 4,
    OUTLIER_ROUNDS = 4
};
enum { MOST_BINS = 65536, LOCAL_BINS = 4096, LARGEST_GROUP = 256 };

// Most pixels are background and so alike. So a work-group counts the keys near one of its own in
// local memory, and only the others in global memory. All its work-items must start and end
// together.
typedef struct {
    local uint *near;
    global uint *counts;
    uint lowest;
} Histogram;

Histogram start_histogram(local uint *near, global uint *counts, uint usual_key) {
    for (uint bin = get_local_id(0); bin < LOCAL_BINS; bin += get_local_size(0)) {
        near[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    Histogram made = {near, counts, sub_sat(usual_key, LOCAL_BINS / 2u)};
    return made;
}

void add_key(Histogram to, uint key) {
    if (key - to.lowest < LOCAL_BINS) {
        atomic_inc(&to.near[key - to.lowest]);
    } else {
        atomic_inc(&to.counts[key]);
    }
}

void end_histogram(Histogram own) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin < LOCAL_BINS; bin += get_local_size(0)) {
        if (own.near[bin] != 0) {
            atomic_add(&own.counts[own.lowest + bin], own.near[bin]);
        }
    }
}

// Adds the plane to `counts`.
kernel void histogram(global const ushort *plane, uint pixels, global uint *counts) {
    local uint near[LOCAL_BINS];
    plane += own_start(pixels);
    uint first = min((uint)(get_global_id(0) - get_local_id(0)), pixels - 1);
    Histogram own = start_histogram(near, counts + own_start(MOST_BINS), plane[first]);
    for (uint index = get_global_id(0); index < pixels; index += get_global_size(0)) {
        add_key(own, plane[index]);
    }
    end_histogram(own);
}

// A level and its merit, which is the exact fraction gap * gap / weight.
typedef struct {
    ulong gap_low, gap_high, weight;
    int level;
} Candidate;

Candidate candidate(int level, ulong gap_low, ulong gap_high, ulong weight) {
    Candidate made = {gap_low, gap_high, weight, level};
    return made;
}

// gap * gap * factor in 256 bits, lowest first. The gap has at most 96 bits.
ulong4 square_times(Candidate of, ulong factor) {
    ulong low = of.gap_low, twice_high = 2 * of.gap_high;
    ulong cross = low * twice_high;
    ulong s0 = low * low, s1 = mul_hi(low, low) + cross;
    ulong s2 = of.gap_high * of.gap_high + mul_hi(low, twice_high) + (s1 < cross);
    ulong4 product = (ulong4)(s0 * factor, s1 * factor, s2 * factor, mul_hi(s2, factor));
    ulong carry = mul_hi(s0, factor);
    product.s1 += carry;
    carry = mul_hi(s1, factor) + (product.s1 < carry);
    product.s2 += carry;
    product.s3 += product.s2 < carry;
    return product;
}

// The one of greater merit, and on a tie the one of the lower level.
Candidate better(Candidate a, Candidate b) {
    ulong4 x = square_times(a, b.weight), y = square_times(b, a.weight);
    bool is_a = x.s3 != y.s3   ? x.s3 > y.s3
                : x.s2 != y.s2 ? x.s2 > y.s2
                : x.s1 != y.s1 ? x.s1 > y.s1
                : x.s0 != y.s0 ? x.s0 > y.s0
                               : a.level < b.level;
    return is_a ? a : b;
}

// The level of the best among the work-items' own. All must call it.
int best_of_group(Candidate own, local Candidate *shared) {
    uint id = get_local_id(0), size = get_local_size(0);
    shared[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint distance = 1; distance < size; distance *= 2) {
        if (id % (2 * distance) == 0 && id + distance < size) {
            shared[id] = better(shared[id], shared[id + distance]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    int level = shared[0].level;
    barrier(CLK_LOCAL_MEM_FENCE);
    return level;
}

// The histogram's running sums, seen so that the background is at the low end.
typedef struct {
    global const uint *below;
    int first, last, top, invert;
} Levels;

int lowest_level(Levels levels) {
    return levels.invert ? levels.top - levels.last : levels.first;
}

// How many pixels lie at or below a level, which is at least the lowest.
uint pixels_up_to(Levels levels, int level) {
    if (!levels.invert) {
        return levels.below[min(level, levels.last)];
    }
    int left_out = levels.top - level - 1;
    return levels.below[levels.last] - (left_out < levels.first ? 0 : levels.below[left_out]);
}

int level_at(Levels levels, uint rank) {
    int low = lowest_level(levels), high = low + levels.last - levels.first;
    while (low < high) {
        int middle = (low + high) / 2;
        if (pixels_up_to(levels, middle) <= rank) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

int percentile(Levels levels, uint percent, int limit) {
    return level_at(levels, (ulong)pixels_up_to(levels, limit) * percent / 100);
}

uint pixels_above(Levels levels, int limit) {
    return levels.below[levels.last] - pixels_up_to(levels, limit);
}

int percentile_above(Levels levels, uint percent, int limit) {
    ulong above = pixels_above(levels, limit);
    return level_at(levels, pixels_up_to(levels, limit) + above * percent / 100);
}

int contrast_at(Levels levels, int limit) {
    return percentile_above(levels, 50, limit) - percentile(levels, 50, limit);
}

int noise_floor(Levels levels, int limit) {
    int low = percentile(levels, 16, limit), median = percentile(levels, 50, limit);
    int above = percentile(levels, 84, limit) - median;
    int width = low == lowest_level(levels) ? above : min(above, median - low);
    return median + NOISE_WIDTHS * width + ROUNDING_LEVELS;
}

bool stands_clear(Levels levels, int limit) {
    return percentile_above(levels, 50, limit) >= noise_floor(levels, limit);
}

int mirror(Levels levels, int threshold) {
    return levels.invert ? levels.top - 1 - threshold : threshold;
}

int adjusted(Levels levels, int start, int scale, bool clears_noise) {
    int background = percentile(levels, 50, start);
    int distance = (long)(start - background) * scale / UNIT_SCALE;
    int threshold = min(levels.top, background + distance);
    if (clears_noise && !stands_clear(levels, threshold)) {
        for (int round = 0; round < NOISE_ROUNDS; round++) {
            threshold = min(max(threshold, noise_floor(levels, threshold)), levels.top);
        }
    }
    return mirror(levels, threshold);
}

bool has_border(Levels levels, int limit) {
    ulong dark = pixels_up_to(levels, limit), bright = pixels_above(levels, limit);
    if (dark >= 2 * bright) {
        return false;
    }
    int low = percentile_above(levels, 16, limit), median = percentile_above(levels, 50, limit);
    int contrast = contrast_at(levels, limit);
    if (3 * dark < 2 * bright) {
        return percentile(levels, 50, limit) == lowest_level(levels) && low < median &&
               contrast >= 4 * (median - level_at(levels, dark + dark / 4));
    }
    int third = percentile_above(levels, 33, limit);
    return percentile(levels, 98, limit) == lowest_level(levels) && low < third && third < median &&
           contrast >= 4 * (median - percentile_above(levels, 5, limit));
}

bool has_thin_border(Levels levels, int limit) {
    return 4ul * pixels_up_to(levels, limit) < pixels_above(levels, limit) &&
           percentile(levels, 98, limit) == lowest_level(levels);
}

typedef struct {
    ulong least_pixels;
    int most_contrast;
} Outliers;

bool take_outliers(Outliers *own, Levels levels, int limit) {
    ulong bright = pixels_above(levels, limit), left = pixels_up_to(levels, limit);
    // This spares most frames the percentiles.
    if (bright == 0 || 2 * (own->least_pixels + 2 * bright) > left) {
        return false;
    }
    int contrast = contrast_at(levels, limit);
    int top = percentile_above(levels, 90, limit);
    int median = percentile(levels, 50, limit);
    int noise = min(median - percentile(levels, 16, limit), percentile(levels, 84, limit) - median);
    bool are_alike = 8 * (top - percentile_above(levels, 2, limit)) <= contrast &&
                     2 * (top - percentile_above(levels, 50, limit)) <= noise;
    if (own->least_pixels == 0) {
        own->most_contrast = contrast / (are_alike ? 3 : 32);
    }
    own->least_pixels += bright * (are_alike ? 2 : 32);
    return 2 * own->least_pixels <= left;
}

bool hid_objects(Outliers own, Levels rest, int limit) {
    return pixels_above(rest, limit) >= own.least_pixels && stands_clear(rest, limit) &&
           contrast_at(rest, limit) <= own.most_contrast;
}

// Otsu's best split of the levels from `first` to `last`, or for the triangle their peak. It leaves
// their running sums in `below`. All work-items must call it.
int best_level(global const uint *counts, int first, int last, int method, global uint *below,
               local uint *share_pixels, local ulong *share_sums, local Candidate *shared) {
    int id = get_local_id(0), size = get_local_size(0);
    // Each work-item takes a share of the occupied levels.
    int share = (last - first + size) / size;
    int start = min(first + id * share, last + 1), end = min(start + share, last + 1);
    uint pixels = 0, pixels_below = 0;
    ulong total = 0, sum_below = 0;
    for (int level = start; level < end; level++) {
        pixels += counts[level];
        total += (ulong)level * counts[level];
    }
    share_pixels[id] = pixels;
    share_sums[id] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    pixels = total = 0;
    for (int other = 0; other < size; other++) {
        pixels_below = other == id ? pixels : pixels_below;
        sum_below = other == id ? total : sum_below;
        pixels += share_pixels[other];
        total += share_sums[other];
    }

    Candidate own = candidate(first, 0, 0, 1);
    for (int level = start; level < end; level++) {
        uint count = counts[level];
        pixels_below += count;
        sum_below += (ulong)level * count;
        below[level] = pixels_below;
        if (method == METHOD_TRIANGLE) {
            own = better(own, candidate(level, count, 0, 1));
        } else if (count != 0 && level < last) {
            ulong plus = total * pixels_below, minus = sum_below * pixels;
            ulong high = mul_hi(total, (ulong)pixels_below) - mul_hi(sum_below, (ulong)pixels);
            ulong weight = (ulong)pixels_below * (pixels - pixels_below);
            own = better(own, candidate(level, plus - minus, high - (plus < minus), weight));
        }
    }
    return best_of_group(own, shared);
}

// Runs as one work-group. It leaves `counts` cleared for the next frame.
kernel void choose_threshold(global uint *counts, int bins, int method, int invert, int scale,
                             int blank, uint pixels, global uint *below, global uint *header) {
    local int occupied[2];
    local uint share_pixels[LARGEST_GROUP];
    local ulong share_sums[LARGEST_GROUP];
    local Candidate shared[LARGEST_GROUP];
    counts += own_start(MOST_BINS);
    below += own_start(MOST_BINS);
    header += own_start(HEADER_WORDS);
    int id = get_local_id(0), size = get_local_size(0), top = bins - 1;

    if (id == 0) {
        occupied[0] = top;
        occupied[1] = 0;
        // NaN has the key `blank`, if that is not negative. It counts only where there is no number.
        if (blank >= 0 && counts[blank] != pixels) {
            counts[blank] = 0;
        }
    }
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    int first = top, last = 0;
    for (int level = id; level < bins; level += size) {
        bool is_occupied = counts[level] != 0;
        first = is_occupied ? min(first, level) : first;
        last = is_occupied ? level : last;
    }
    atomic_min(&occupied[0], first);
    atomic_max(&occupied[1], last);
    barrier(CLK_LOCAL_MEM_FENCE);
    first = occupied[0];
    last = occupied[1];

    int best = best_level(counts, first, last, method, below, share_pixels, share_sums, shared);

    // The level furthest below the line from the peak to the end of the longer tail. Every method
    // passes through here, so that no barrier is conditional.
    int left = max(first - 1, 0), right = min(last + 1, top);
    bool is_flipped = best - left < right - best;
    int tail = is_flipped ? top - right : left, peak = is_flipped ? top - best : best;
    Candidate own = candidate(tail, 0, 0, 1);
    for (int level = tail + 1 + id; method == METHOD_TRIANGLE && level <= peak; level += size) {
        long count = counts[is_flipped ? top - level : level];
        long distance = (long)counts[best] * level + (tail - peak) * count;
        own = better(own, candidate(level, max(distance, 0L), 0, 1));
    }
    int corner = best_of_group(own, shared) - 1;

    // The first work-item judges each split, and says in `occupied` which levels to split next. It
    // has none left if the first is the greater.
    int threshold = method != METHOD_TRIANGLE ? best : is_flipped ? top - corner : corner;
    Levels levels = {below, first, last, top, invert};
    Outliers outliers = {0, 0};
    bool needs_objects = false;
    best = threshold;
    for (int round = 0;; round++) {
        barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        if (id == 0) {
            int start = max(mirror(levels, best), lowest_level(levels));
            bool is_refuted = needs_objects && !stands_clear(levels, start);
            needs_objects = false;
            if (outliers.least_pixels != 0
                    ? hid_objects(outliers, levels, start)
                    : !is_refuted && (method == METHOD_AUTO || scale != UNIT_SCALE)) {
                threshold = adjusted(levels, start, scale, method == METHOD_AUTO);
            }
            int2 kept = (int2)(1, 0);
            uint split = pixels_up_to(levels, start);
            if (method == METHOD_AUTO && round < OUTLIER_ROUNDS && !is_refuted) {
                if (round == 0 && has_border(levels, start)) {
                    needs_objects = !has_thin_border(levels, start);
                    kept = (int2)(level_at(levels, split), level_at(levels, below[last] - 1));
                } else if (take_outliers(&outliers, levels, start)) {
                    kept = (int2)(lowest_level(levels), level_at(levels, split - 1));
                }
            }
            occupied[0] = invert ? top - kept.y : kept.x;
            occupied[1] = invert ? top - kept.x : kept.y;
        }
        barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
        levels.first = occupied[0];
        levels.last = occupied[1];
        if (levels.first > levels.last) {
            break;
        }
        best = best_level(counts, levels.first, levels.last, method, below, share_pixels,
                          share_sums, shared);
    }

    for (int level = first + id; level <= last; level += size) {
        counts[level] = 0;
    }
    if (id == 0) {
        header[HEADER_THRESHOLD] = threshold;
    }
}

enum { LIMITS_GIVEN, LIMITS_ABOVE_FOUND, LIMITS_UP_TO_FOUND };

// Sets the keys from `low` to `high`, or only those on one side of the threshold that was found.
kernel void threshold(global const ushort *plane, Extent extent, int limits, int low, int high,
                      global uchar *mask, global uint *header) {
    start_header(header);
    Octet octet = own_octet(extent);
    if (octet.row >= row_count(extent)) {
        return;
    }
    if (limits != LIMITS_GIVEN) {
        int found = header[own_start(HEADER_WORDS) + HEADER_THRESHOLD];
        low = limits == LIMITS_ABOVE_FOUND ? max(found + 1, low) : low;
        high = limits == LIMITS_ABOVE_FOUND ? high : min(found, high);
    }
    uint bits = 0;
    if (octet.first < octet.end) {
        int8 keys = convert_int8(load_keys(plane, extent, octet));
        int8 each = (keys >= low & keys <= high) & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
        int4 halves = each.lo | each.hi;
        bits = (halves.x | halves.y | halves.z | halves.w) & (1 << (octet.end - octet.first)) - 1;
    }
    mask[octet.place] = bits;
}
