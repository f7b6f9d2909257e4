// Objects and holes: the mask's runs are listed, and those that touch are joined by union-find.
//
// The lists hold as much as the host expects. Their counters in the header count on when they are
// full, and all later kernels then do nothing: the host sees it, makes room and runs the frame again.

typedef struct {
    uint row;
    ushort start, end;
    uint object;
} Run;

// All that is added up over an object. Moments are 64-bit sums as a low and a high word.
typedef struct {
    uint first, area;
    uint low[3], high[3];
    uint moments[3][2];
    // The greatest of a model's depth.
    uint peak;
} Sums;

// The bits at which a run starts or has just ended.
ulong changes(ulong bits, ulong previous) {
    return bits ^ (bits << 1 | previous >> 63);
}

// A work-item for each row lists the runs of the bits after `flip`, side by side from a place that
// it reserves. `rows` gets where they begin and end. Set pixels are counted on the way.
// If `is_cut`, a run also ends and another starts at each bit of `cuts`. A frame has few rows, so
// only small work-groups spread them over a device.
__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void find_runs(global const ulong *mask, global const ulong *cuts, uint is_cut,
                      Extent extent, ulong flip, global uint *header, uint counter, uint capacity,
                      global uint2 *rows, global Run *runs, global uint *parents,
                      global uint *notes) {
    mask += own_start(word_count(extent));
    cuts += own_start(word_count(extent));
    header += own_start(HEADER_WORDS);
    rows += own_start(row_count(extent));
    runs += own_start(capacity);
    parents += own_start(capacity);
    notes += own_start(capacity);
    uint row = get_global_id(0);
    if (row >= row_count(extent)) {
        return;
    }
    mask += row * extent.stride;
    cuts += row * extent.stride;
    uint ends = 0, pixels = 0;
    ulong previous = 0;
    for (uint word = 0; word < extent.stride; word++) {
        ulong bits = (mask[word] ^ flip) & pixel_bits(extent, word);
        ends += popcount(changes(bits, previous)) + (is_cut ? 2 * popcount(cuts[word]) : 0);
        pixels += popcount(bits);
        previous = bits;
    }
    uint index = ends != 0 ? atomic_add(&header[counter], ends / 2) : 0;
    rows[row] = (uint2)(index, index + ends / 2);
    if (flip == 0 && pixels != 0) {
        atomic_add(&header[HEADER_PIXELS], pixels);
    }
    if (ends == 0 || index + ends / 2 > capacity) {
        return;
    }
    Run run = {row, 0, 0, 0};
    for (uint word = 0; word < extent.stride; word++) {
        ulong bits = (mask[word] ^ flip) & pixel_bits(extent, word);
        ulong cut = is_cut ? cuts[word] : 0;
        for (ulong left = changes(bits, previous) | cut; left != 0; left &= left - 1) {
            uint bit = lowest_bit(left);
            if ((~bits | cut) >> bit & 1) {
                run.end = 64 * word + bit;
                runs[index] = run;
                parents[index] = index;
                notes[index++] = 0;
            }
            run.start = 64 * word + bit;
        }
        previous = bits;
    }
}

bool has_run(global const uint *header, uint counter, uint capacity) {
    return header[counter] <= capacity && get_global_id(0) < header[counter];
}

// A parent is only ever replaced by one nearer the root, so any work-item may shorten any path at
// any time. Halving the paths keeps a long, thin object from taking quadratic time.
uint root_of(global uint *parents, uint run) {
    for (;;) {
        uint parent = atomic_or(&parents[run], 0);
        uint grandparent = parent == run ? run : atomic_or(&parents[parent], 0);
        if (grandparent == parent) {
            return parent;
        }
        atomic_cmpxchg(&parents[run], parent, grandparent);
        run = grandparent;
    }
}

void join(global uint *parents, uint a, uint b) {
    for (;;) {
        a = root_of(parents, a);
        b = root_of(parents, b);
        uint low = min(a, b), high = max(a, b);
        if (low == high || atomic_cmpxchg(&parents[high], high, low) == high) {
            return;
        }
    }
}

// Joins each run with those that it touches in earlier rows. A neighbour may be offset along
// `rank` axes at once.
kernel void join_runs(Extent extent, global const uint *header, uint counter, uint capacity,
                      uint rank, global const uint2 *rows, global const Run *runs,
                      global uint *parents) {
    header += own_start(HEADER_WORDS);
    rows += own_start(row_count(extent));
    runs += own_start(capacity);
    parents += own_start(capacity);
    if (!has_run(header, counter, capacity)) {
        return;
    }
    Run run = runs[get_global_id(0)];
    for (int neighbour = 0; neighbour < 4; neighbour++) {
        int dy = neighbour == 3 ? -1 : neighbour - 1, dz = neighbour == 3 ? 0 : -1;
        uint y = run.row % extent.height + dy, z = run.row / extent.height + dz;
        uint axes = abs(dy) + abs(dz), reach = axes < rank;
        if (axes > rank || y >= extent.height || z >= extent.depth) {
            continue;
        }
        uint2 row = rows[z * extent.height + y];
        uint other = row.x;
        for (uint after = row.y; other < after;) {
            uint middle = other + (after - other) / 2;
            if (runs[middle].end + reach <= run.start) {
                other = middle + 1;
            } else {
                after = middle;
            }
        }
        for (; other < row.y && runs[other].start < run.end + reach; other++) {
            join(parents, get_global_id(0), other);
        }
    }
}

// The tables follow the batch's headers, so that the host reads all at once.
global Sums *own_table(global uint *headers, uint capacity) {
    return (global Sums *)(headers + get_global_size(1) * HEADER_WORDS) + own_start(capacity);
}

// Gives this work-item's run its root, and a root a place in the table, in no particular order.
void number_run(uint root, global uint *headers, uint capacity, uint table_capacity,
                global Run *runs, global uint *places) {
    size_t own = own_start(capacity) + get_global_id(0);
    runs[own].object = root;
    if (root == get_global_id(0)) {
        places[own] = atomic_inc(&headers[own_start(HEADER_WORDS) + HEADER_OBJECTS]);
        if (places[own] < table_capacity) {
            Sums none = {~0u, 0, {~0u, ~0u, ~0u}, {0, 0, 0}, {{0, 0}, {0, 0}, {0, 0}}, 0};
            own_table(headers, table_capacity)[places[own]] = none;
        }
    }
}

kernel void number_objects(global uint *header, uint capacity, uint table_capacity,
                           global Run *runs, global uint *parents, global uint *places) {
    if (has_run(header + own_start(HEADER_WORDS), HEADER_RUNS, capacity)) {
        uint root = root_of(parents + own_start(capacity), get_global_id(0));
        number_run(root, header, capacity, table_capacity, runs, places);
    }
}

// Adds a run, which reaches from `low` to `high` on this axis, to its object.
void add_on_axis(global Sums *sums, int axis, uint low, uint high, uint len) {
    atomic_min(&sums->low[axis], low);
    if (high != 0) {
        atomic_max(&sums->high[axis], high);
        add_long(sums->moments[axis], (ulong)len * (low + high) / 2);
    }
}

// `depth` is read only if `has_depth`.
kernel void sum_objects(Extent extent, global uint *header, uint capacity, uint table_capacity,
                        global Run *runs, global const uint *places, uint has_depth,
                        global const ushort *depth) {
    global Sums *table = own_table(header, table_capacity);
    header += own_start(HEADER_WORDS);
    runs += own_start(capacity);
    places += own_start(capacity);
    if (!has_run(header, HEADER_RUNS, capacity) || header[HEADER_OBJECTS] > table_capacity) {
        return;
    }
    Run run = runs[get_global_id(0)];
    uint place = places[run.object], len = run.end - run.start;
    uint y = run.row % extent.height, z = run.row / extent.height;
    runs[get_global_id(0)].object = place;
    global Sums *sums = table + place;
    atomic_min(&sums->first, run.row * extent.width + run.start);
    atomic_add(&sums->area, len);
    add_on_axis(sums, 0, run.start, run.end - 1, len);
    add_on_axis(sums, 1, y, y, len);
    add_on_axis(sums, 2, z, z, len);
    if (has_depth) {
        depth += own_start(pixel_count(extent)) + run.row * extent.width;
        ushort peak = 0;
        for (uint x = run.start; x < run.end; x++) {
            peak = max(peak, depth[x]);
        }
        atomic_max(&sums->peak, peak);
    }
}

// Notes the roots of the background that reaches an edge. A lone plane has no front or back.
kernel void mark_outside(Extent extent, global const uint *header, uint capacity,
                         global const Run *runs, global uint *parents, global uint *is_outside) {
    header += own_start(HEADER_WORDS);
    runs += own_start(capacity);
    parents += own_start(capacity);
    is_outside += own_start(capacity);
    if (!has_run(header, HEADER_GAPS, capacity)) {
        return;
    }
    Run run = runs[get_global_id(0)];
    uint y = run.row % extent.height, z = run.row / extent.height;
    if (run.start == 0 || run.end == extent.width || y == 0 || y == extent.height - 1 ||
        (extent.depth > 1 && (z == 0 || z == extent.depth - 1))) {
        atomic_or(&is_outside[root_of(parents, get_global_id(0))], 1);
    }
}

kernel void fill_holes(Extent extent, global const uint *header, uint capacity,
                       global const Run *runs, global uint *parents, global const uint *is_outside,
                       global uint *mask) {
    header += own_start(HEADER_WORDS);
    runs += own_start(capacity);
    parents += own_start(capacity);
    is_outside += own_start(capacity);
    mask += own_start(2 * word_count(extent));
    if (!has_run(header, HEADER_GAPS, capacity) || is_outside[root_of(parents, get_global_id(0))]) {
        return;
    }
    Run run = runs[get_global_id(0)];
    for (uint x = run.start; x < run.end; x = (x | 31) + 1) {
        uint len = min(run.end - x, 32 - x % 32);
        atomic_or(&mask[2 * run.row * extent.stride + x / 32], ~0u >> (32 - len) << (x % 32));
    }
}
