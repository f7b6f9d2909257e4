// The watershed that src/count/plan/split.rs describes. These kernels take one plane, not a stack.
//
// The host merges basins one pass after another. Here they merge in rounds: each set of basins
// finds its highest pass, and joins the set beyond it unless its own peak stands out. That comes to
// the same, since a peak that stands out above one pass does so above every lower one. Each round
// at least halves the sets that will merge. The host says how many rounds there are, and as with
// the lists, runs the frame again if they were too few.

// A pixel's word in `uphill` and `basins` is the number of its basin with this bit, or else a pixel
// further uphill. The background has NONE.
#define HAS_BASIN 0x80000000u
// No basin, pass or run.
#define NONE 0xffffffffu

// How many steps `climb` takes from one pixel.
enum { MOST_STEPS = 64 };

// `least_peak` to `least_share` are those of a model. Without one, the heights are 32-bit
// distances.
typedef struct {
    uint is_model, least_peak, least_rise, least_share;
    uint directions;
    uint basin_capacity, pass_capacity, rounds;
} Watershed;

typedef struct {
    // The lowest pass over which it merges. A set's root has the greatest, so this is the set's
    // too.
    uint least_pass;
    uint first_pixel;
    // Of a root: the set's highest pass in this round, and one of its runs.
    uint best_pass, run;
} Basin;

typedef struct {
    uint height, own, other;
} Pass;

// In the order in which they win ties: left, right, up, down, up right, down left, up left and down
// right. The odd ones lead to later pixels. Two bits hold each step plus one, since a table in
// constant memory is slow where neighbouring work-items read different places.
int2 offset_of(uint direction) {
    return (int2)(0x8258 >> 2 * direction & 3, 0x8885 >> 2 * direction & 3) - 1;
}

uint height_at(global const uint *heights, Extent extent, Watershed rule, uint index) {
    size_t place = own_start(pixel_count(extent)) + index;
    return rule.is_model ? ((global const ushort *)heights)[place] : heights[place];
}

int step_of(uint direction, Extent extent) {
    return offset_of(direction).y * (int)extent.width + offset_of(direction).x;
}

bool has_neighbour(uint2 pixel, uint direction, Extent extent) {
    return is_in_plane(pixel + as_uint2(offset_of(direction)), extent);
}

// For distances this is sqrt(peak) - sqrt(pass) < max(1, sqrt(peak) / 20), without the roots.
bool merges(Watershed rule, global const uint *ties, uint peak, uint pass) {
    ulong rise = peak - pass;
    if (rule.is_model) {
        return peak < rule.least_peak || rise < rule.least_rise ||
               256 * rise < rule.least_share * peak;
    }
    if (peak <= 400) {
        return rise == 0 || (rise - 1) * (rise - 1) < 4 * pass;
    }
    if (361UL * peak == 400UL * pass) {
        return ties[peak / 400 / 32] >> (peak / 400 % 32) & 1;
    }
    return 361UL * peak < 400UL * pass;
}

// Notes each pixel's steepest neighbour, and starts a basin at each peak.
kernel void point_uphill(global const uint *heights, Extent extent, Watershed rule,
                         global const uint *ties, global uint *header, global uint *uphill,
                         global Basin *table, global uint *parents) {
    uphill += own_start(pixel_count(extent));
    FOR_OWN_PIXELS(pixel, extent) {
        uint index = pixel.y * extent.width + pixel.x;
        uint own = height_at(heights, extent, rule, index);
        if (own == 0) {
            uphill[index] = NONE;
            continue;
        }
        uint best = 0, chosen = index;
#pragma unroll
        for (uint direction = 0; direction < 8; direction++) {
            bool exists = direction < rule.directions && has_neighbour(pixel, direction, extent);
            uint neighbour = index + step_of(direction, extent);
            uint next = exists ? height_at(heights, extent, rule, neighbour) : 0;
            uint rise = (next - own) * (direction < 4 ? 14 : 10) + (direction % 2 == 0);
            if (next >= own && rise > best) {
                best = rise;
                chosen = neighbour;
            }
        }
        if (chosen != index) {
            uphill[index] = chosen;
            continue;
        }
        uint number = atomic_inc(&header[own_start(HEADER_WORDS) + HEADER_BASINS]), low = 0;
        uphill[index] = HAS_BASIN | number;
        for (uint high = own; low < high;) {
            uint middle = low + (high - low) / 2;
            if (merges(rule, ties, own, middle)) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        if (number < rule.basin_capacity) {
            Basin basin = {low, NONE, NONE, NONE};
            table[own_start(rule.basin_capacity) + number] = basin;
            parents[own_start(rule.basin_capacity) + number] = number;
        }
    }
}

// Gives each pixel the basin of its peak or, if that is far, the pixel that it has come to.
kernel void climb(global const uint *uphill, Extent extent, global uint *header,
                  global uint *basins) {
    uphill += own_start(pixel_count(extent));
    basins += own_start(pixel_count(extent));
    FOR_OWN_PIXELS(pixel, extent) {
        uint index = pixel.y * extent.width + pixel.x;
        uint at = uphill[index];
        for (int steps = 0; steps < MOST_STEPS && (at & HAS_BASIN) == 0; steps++) {
            at = uphill[at];
        }
        basins[index] = at;
        if ((at & HAS_BASIN) == 0) {
            atomic_or(&header[own_start(HEADER_WORDS) + HEADER_HAS_LONG_CLIMBS], 1);
        }
    }
}

// Ends the climbs that were too long, and shortens them for the other work-items on the way.
kernel void finish_climbs(Extent extent, global const uint *header, global uint *basins) {
    basins += own_start(pixel_count(extent));
    if (header[own_start(HEADER_WORDS) + HEADER_HAS_LONG_CLIMBS] == 0) {
        return;
    }
    for (uint index = get_global_id(0); index < pixel_count(extent); index += get_global_size(0)) {
        uint at = index, next = atomic_or(&basins[at], 0);
        while ((next & HAS_BASIN) == 0) {
            uint further = atomic_or(&basins[next], 0);
            atomic_cmpxchg(&basins[at], next, further);
            at = next;
            next = further;
        }
        if (at != index) {
            atomic_xchg(&basins[index], next);
        }
    }
}

// Lists the passes that may merge their basins, and finds each basin's first pixel.
kernel void list_passes(global const uint *heights, Extent extent, Watershed rule,
                        global uint *header, global const uint *basins, global Basin *table,
                        global Pass *passes) {
    header += own_start(HEADER_WORDS);
    basins += own_start(pixel_count(extent));
    table += own_start(rule.basin_capacity);
    if (header[HEADER_BASINS] > rule.basin_capacity) {
        return;
    }
    FOR_OWN_PIXELS(pixel, extent) {
        uint index = pixel.y * extent.width + pixel.x;
        uint own = basins[index];
        if (own == NONE) {
            continue;
        }
        if ((pixel.x == 0 || basins[index - 1] != own) &&
            (pixel.y == 0 || basins[index - extent.width] != own)) {
            atomic_min(&table[own - HAS_BASIN].first_pixel, index);
        }
#pragma unroll
        for (uint direction = 1; direction < 8; direction += 2) {
            bool exists = direction < rule.directions && has_neighbour(pixel, direction, extent);
            uint next = index + step_of(direction, extent), other = exists ? basins[next] : NONE;
            if (other == own || other == NONE) {
                continue;
            }
            uint height =
                min(height_at(heights, extent, rule, index), height_at(heights, extent, rule, next));
            Pass pass = {height, own - HAS_BASIN, other - HAS_BASIN};
            if (pass.height >= min(table[pass.own].least_pass, table[pass.other].least_pass)) {
                uint place = atomic_inc(&header[HEADER_PASSES]);
                if (place < rule.pass_capacity) {
                    passes[own_start(rule.pass_capacity) + place] = pass;
                }
            }
        }
    }
}

bool lists_are_whole(global const uint *header, Watershed rule) {
    return header[HEADER_BASINS] <= rule.basin_capacity &&
           header[HEADER_PASSES] <= rule.pass_capacity;
}

// Whether the merging has come to its end, so that each basin's parent is its root.
bool is_merged(global const uint *header, Watershed rule) {
    return lists_are_whole(header, rule) && header[HEADER_ROUNDS] < rule.rounds;
}

bool comes_before(Pass a, Pass b, global const Basin *table) {
    if (a.height != b.height) {
        return a.height > b.height;
    }
    return a.own != b.own ? table[a.own].first_pixel > table[b.own].first_pixel
                          : table[a.other].first_pixel > table[b.other].first_pixel;
}

// Finds each set's highest pass, if it merges over that. Rounds count from 1.
kernel void choose_passes(Watershed rule, uint round, global const uint *header,
                          global const Pass *passes, global Basin *table, global uint *parents) {
    header += own_start(HEADER_WORDS);
    passes += own_start(rule.pass_capacity);
    table += own_start(rule.basin_capacity);
    parents += own_start(rule.basin_capacity);
    uint index = get_global_id(0);
    if (!lists_are_whole(header, rule) || index >= header[HEADER_PASSES] ||
        header[HEADER_ROUNDS] + 1 < round) {
        return;
    }
    Pass pass = passes[index];
    uint own = root_of(parents, pass.own), other = root_of(parents, pass.other);
    for (int side = 0; side < 2 && own != other; side++) {
        global Basin *set = table + (side == 0 ? own : other);
        uint best = NONE, seen;
        while (pass.height >= set->least_pass &&
               (seen = atomic_cmpxchg(&set->best_pass, best, index)) != best &&
               comes_before(pass, passes[seen], table)) {
            best = seen;
        }
    }
}

// Merges over the chosen passes. A round that merges nothing leaves each basin its root as parent.
kernel void merge_basins(Watershed rule, uint round, global uint *header, global const Pass *passes,
                         global Basin *table, global uint *parents) {
    header += own_start(HEADER_WORDS);
    passes += own_start(rule.pass_capacity);
    table += own_start(rule.basin_capacity);
    parents += own_start(rule.basin_capacity);
    uint index = get_global_id(0);
    if (!lists_are_whole(header, rule) || index >= header[HEADER_BASINS]) {
        return;
    }
    uint chosen = table[index].best_pass;
    if (chosen != NONE) {
        table[index].best_pass = NONE;
        atomic_max(&header[HEADER_ROUNDS], round);
        for (uint a = passes[chosen].own, b = passes[chosen].other;;) {
            a = root_of(parents, a);
            b = root_of(parents, b);
            uint least_a = table[a].least_pass, least_b = table[b].least_pass;
            uint lower = (least_a != least_b ? least_a < least_b : a < b) ? a : b;
            if (a == b || atomic_cmpxchg(&parents[lower], lower, a ^ b ^ lower) == lower) {
                break;
            }
        }
    }
    uint root = root_of(parents, index);
    if (root != index) {
        atomic_xchg(&parents[index], root);
    }
}

// Sets the pixels whose neighbour on the left belongs to another object.
kernel void mark_cuts(global const uchar *mask, Extent extent, Watershed rule,
                      global const uint *header, global const uint *basins,
                      global const uint *roots, global uchar *cuts) {
    Octet octet = own_octet(extent);
    if (octet.row >= extent.height) {
        return;
    }
    basins += own_start(pixel_count(extent)) + octet.row * extent.width;
    roots += own_start(rule.basin_capacity);
    uint bits = 0;
    if (mask[octet.place] != 0 && is_merged(header + own_start(HEADER_WORDS), rule)) {
        for (uint x = max(octet.first, 1u); x < octet.end; x++) {
            uint left = basins[x - 1], own = basins[x];
            if (left != own && max(left, own) != NONE) {
                bits |= (uint)(roots[left - HAS_BASIN] != roots[own - HAS_BASIN]) << (x % 8);
            }
        }
    }
    cuts[octet.place] = bits;
}

// Takes the place of `join_runs` and `number_objects`. The first of a set's runs to come is its root.
kernel void number_parts(Extent extent, Watershed rule, global uint *header, uint capacity,
                         uint table_capacity, global Run *runs, global const uint *basins,
                         global const uint *roots, global Basin *table, global uint *places) {
    if (!has_run(header + own_start(HEADER_WORDS), HEADER_RUNS, capacity)) {
        return;
    }
    uint index = get_global_id(0), root = 0;
    if (is_merged(header + own_start(HEADER_WORDS), rule)) {
        Run run = runs[own_start(capacity) + index];
        uint basin = basins[own_start(pixel_count(extent)) + run.row * extent.width + run.start];
        size_t start = own_start(rule.basin_capacity);
        root = atomic_cmpxchg(&table[start + roots[start + basin - HAS_BASIN]].run, NONE, index);
    }
    number_run(root == NONE ? index : root, header, capacity, table_capacity, runs, places);
}
