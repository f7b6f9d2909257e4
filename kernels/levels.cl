// From keys to the levels that a model sees. src/count/plan/model/levels.rs has the same arithmetic,
// with its reasons.

enum { TOP_LEVEL = 1023, HEADROOM = 3, LEAST_SPAN = 16, EDGELESS_SPAN = 64 };
enum { CELL = 8, WIDE = 10, NARROW = 3, OPENED = 16 };
// A histogram has a bin for each number of five binary digits and its shift. Each plane has one of
// its cells' noise, and after it one of their votes. They are zero between frames.
enum { ROUNDED_BINS = 208 };

typedef struct {
    ushort low, high;
    // The wide and the narrow erosion of `low`, and then the openings.
    ushort2 eroded, opened;
} Cell;

// The cells along each axis of the stack.
typedef struct {
    int columns, rows, planes;
} Grid;

uint rounded_bin(uint value) {
    uint dropped = sub_sat(32 - clz(value), 5u);
    return 16 * dropped + (value >> dropped);
}

uint rounded_median(global const uint *counts) {
    // The bins are added up sixteen at a time first, whose loads need not wait for each other.
    uint sums[ROUNDED_BINS / 16], total = 0, bin = 0, passed = 0;
#pragma unroll
    for (uint part = 0; part < ROUNDED_BINS / 16; part++) {
        global const uint4 *own = (global const uint4 *)counts + 4 * part;
        uint4 sum = own[0] + own[1] + own[2] + own[3];
        sums[part] = total += sum.x + sum.y + sum.z + sum.w;
    }
#pragma unroll
    for (uint part = 0; part < ROUNDED_BINS / 16; part++) {
        if (total != 0 && sums[part] <= total / 2) {
            bin = 16 * (part + 1);
            passed = sums[part];
        }
    }
    for (passed += counts[bin]; total != 0 && passed <= total / 2;) {
        passed += counts[++bin];
    }
    uint dropped = sub_sat(bin / 16, 1u);
    return (bin - 16 * dropped) << dropped;
}

uint cell_count(Grid grid) {
    return grid.columns * grid.rows * grid.planes;
}

// Where the two histograms of one of this frame's planes start.
size_t own_counts(Grid grid, int z) {
    return 2 * ROUNDED_BINS * (own_start(grid.planes) + z);
}

// This work-item's column, row and plane, where there is one for each cell of `grid`.
int3 own_cell(Grid grid) {
    uint index = get_global_id(0), row = index / grid.columns;
    return (int3)(index % grid.columns, row % grid.rows, row / grid.rows);
}

// Beyond the edge, the edge's cell repeats.
uint cell_index(Grid grid, int x, int y, int z) {
    return (z * grid.rows + clamp(y, 0, grid.rows - 1)) * grid.columns +
           clamp(x, 0, grid.columns - 1);
}

// A work-group adds to its planes' histograms through local memory, since most cells are alike.
Histogram start_counts(local uint *near, Grid grid, global uint *counts) {
    uint z = (uint)(get_global_id(0) - get_local_id(0)) / (grid.columns * grid.rows);
    return start_histogram(near, counts + own_counts(grid, 0), 2 * ROUNDED_BINS * z);
}

kernel void measure_cells(global const ushort *plane, Extent extent, uint flip, Grid grid,
                          global Cell *cells, global uint *counts) {
    local uint near[LOCAL_BINS];
    Histogram noises = start_counts(near, grid, counts);
    int3 at = own_cell(grid);
    if (at.z < grid.planes) {
        uint low = 0xffff, high = 0, noise = 0;
        Octet octet = {0, CELL * at.x, min(CELL * at.x + CELL, (int)extent.width)};
#pragma unroll
        for (uint y = 0; y < CELL; y += 2) {
            uint8 rows[2];
#pragma unroll
            for (uint line = 0; line < 2; line++) {
                octet.row = at.z * extent.height + min(CELL * at.y + y + line, extent.height - 1);
                rows[line] = convert_uint8(load_keys(plane, extent, octet)) ^ flip;
            }
            uint8 lower = min(rows[0], rows[1]), upper = max(rows[0], rows[1]);
            uint4 one = max(lower.even, lower.odd), other = min(upper.even, upper.odd);
            uint4 second = min(one, other), least = min(lower.even, lower.odd);
            uint4 gaps = max(one, other) - second;
            low = min(low, min(min(second.x, second.y), min(second.z, second.w)));
            high = max(high, max(max(least.x, least.y), max(least.z, least.w)));
            noise = min(noise + gaps.x + gaps.y + gaps.z + gaps.w, 0xffffu);
        }
        cells += own_start(cell_count(grid)) + get_global_id(0);
        cells->low = low;
        cells->high = high;
        if (noise > 0 && 4 * sub_sat(high, low) <= noise) {
            add_key(noises, 2 * ROUNDED_BINS * at.z + rounded_bin(noise));
        }
    }
    end_histogram(noises);
}

// Where a cell's window starts along one axis. That of an erosion is moved to lie wholly in the plane.
int window_start(int at, int len, int radius, bool is_erosion) {
    return is_erosion ? max(min(at + radius, len - 1) - 2 * radius, 0) : at - radius;
}

// Makes the two erosions, or else dilates them. A work-group takes a square of cells, first along
// their rows and then along their columns. The least of some keys is the greatest with all bits flipped.
kernel void open_cells(Grid grid, uint is_erosion, global Cell *cells) {
    local ushort2 in_rows[OPENED + 2 * WIDE][OPENED];
    int across = (grid.columns + OPENED - 1) / OPENED, down = (grid.rows + OPENED - 1) / OPENED;
    int left = get_group_id(0) % across * OPENED, top = get_group_id(0) / across % down * OPENED;
    int z = get_group_id(0) / across / down, first = window_start(top, grid.rows, WIDE, is_erosion);
    int rows = min((int)OPENED + 2 * WIDE, grid.rows - first);
    cells += own_start(cell_count(grid));
    for (int at = get_local_id(0); at < rows * OPENED; at += get_local_size(0)) {
        int x = left + at % OPENED;
        if (x >= grid.columns) {
            continue;
        }
        int wide = window_start(x, grid.columns, WIDE, is_erosion);
        int narrow = window_start(x, grid.columns, NARROW, is_erosion);
        global const Cell *row = cells + cell_index(grid, 0, first + at / OPENED, z);
        ushort2 most = 0;
        for (x = max(wide, 0); x <= min(wide + 2 * WIDE, grid.columns - 1); x++) {
            ushort2 keys = is_erosion ? (ushort2)((ushort)~row[x].low) : row[x].eroded;
            most = max(most, (ushort2)(keys.x, x >= narrow && x <= narrow + 2 * NARROW ? keys.y : 0));
        }
        in_rows[at / OPENED][at % OPENED] = most;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = get_local_id(0); at < OPENED * OPENED; at += get_local_size(0)) {
        int x = left + at % OPENED, y = top + at / OPENED;
        if (x >= grid.columns || y >= grid.rows) {
            continue;
        }
        int wide = window_start(y, grid.rows, WIDE, is_erosion);
        int narrow = window_start(y, grid.rows, NARROW, is_erosion);
        global Cell *own = cells + cell_index(grid, x, y, z);
        ushort2 most = 0;
        for (y = wide; y <= min(wide + 2 * WIDE, grid.rows - 1); y++) {
            ushort2 keys = in_rows[y - first][at % OPENED];
            most = max(most, (ushort2)(keys.x, y >= narrow && y <= narrow + 2 * NARROW ? keys.y : 0));
        }
        if (is_erosion) {
            own->eroded = ~most;
        } else {
            own->opened = most;
        }
    }
}

kernel void vote_for_span(Grid grid, global const Cell *cells, global uint *counts) {
    local uint near[LOCAL_BINS];
    Histogram votes = start_counts(near, grid, counts);
    int3 at = own_cell(grid);
    if (at.z < grid.planes) {
        cells += own_start(cell_count(grid));
        ushort ground = 0, top = 0, bottom = 0xffff;
        for (int other = 0; other < 9; other++) {
            Cell cell = cells[cell_index(grid, at.x + other % 3 - 1, at.y + other / 3 - 1, at.z)];
            ground = max(ground, cell.opened.x);
            top = max(top, cell.high);
            bottom = min(bottom, cell.low);
        }
        Cell own = cells[get_global_id(0)];
        uint edge = 2 * sub_sat(own.high, max(own.low, ground));
        if (edge > LEAST_SPAN && edge > rounded_median(counts + own_counts(grid, at.z))) {
            add_key(votes, ROUNDED_BINS * (2 * at.z + 1) + rounded_bin(top - max(bottom, ground)));
        }
    }
    end_histogram(votes);
}

// Runs as one work-group for each frame. `share` is that of the next plane, in 1024ths.
kernel void choose_spans(Grid grid, uint share, global uint *counts, global uint *spans) {
    counts += own_counts(grid, 0);
    spans += own_start(grid.planes);
    for (int z = get_local_id(0); z < grid.planes; z += get_local_size(0)) {
        global const uint *own = counts + 2 * ROUNDED_BINS * z;
        uint least = max(rounded_median(own), (uint)LEAST_SPAN);
        uint voted = rounded_median(own + ROUNDED_BINS) * 3 / 2;
        spans[z] = max(voted == 0 ? (uint)EDGELESS_SPAN : voted, least);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < 2 * ROUNDED_BINS * grid.planes;
         bin += get_local_size(0)) {
        counts[bin] = 0;
    }
    if (get_local_id(0) != 0) {
        return;
    }
    for (int z = 1; z < grid.planes; z++) {
        spans[z] = max(spans[z], spans[z - 1] * share / 1024);
    }
    for (int z = grid.planes - 1; z > 0; z--) {
        spans[z - 1] = max(spans[z - 1], spans[z] * share / 1024);
    }
}

uint own_ground(Cell cell, uint pedestal) {
    return max((uint)cell.opened.x, sub_sat((uint)cell.opened.y, pedestal));
}

// A cell that a black border reaches into has the ground of the field beside it.
uint ground_at(global const Cell *cells, Grid grid, int x, int y, int z, uint pedestal) {
    x = clamp(x, 0, grid.columns - 1);
    y = clamp(y, 0, grid.rows - 1);
    uint own = own_ground(cells[cell_index(grid, x, y, z)], pedestal), most = own;
    for (int near = 0; near < 9 && own == 0; near++) {
        Cell cell = cells[cell_index(grid, x + near % 3 - 1, y + near / 3 - 1, z)];
        most = max(most, own_ground(cell, pedestal));
    }
    return most;
}

// Gives each corner of the cells its ground and its gain.
kernel void place_corners(Grid grid, global const Cell *cells, global const uint *spans,
                          global uint2 *corners) {
    Grid of_corners = {grid.columns + 1, grid.rows + 1, grid.planes};
    int3 at = own_cell(of_corners);
    if (at.z >= grid.planes) {
        return;
    }
    cells += own_start(cell_count(grid));
    spans += own_start(grid.planes);
    uint pedestal = spans[at.z] * 3 / 2, highest = 0, lowest = 0xffff;
    uint height = HEADROOM * spans[at.z];
    for (int meeting = 0; meeting < 4; meeting++) {
        int x = clamp(at.x - meeting % 2, 0, grid.columns - 1);
        int y = clamp(at.y - meeting / 2, 0, grid.rows - 1);
        uint own = ground_at(cells, grid, x, y, at.z, pedestal), around = 0;
        uint high = cells[cell_index(grid, x, y, at.z)].high;
        highest = max(highest, own);
        lowest = min(lowest, own);
        for (int near = 0; near < 9 && high > own + height; near++) {
            around = max(around,
                         ground_at(cells, grid, x + near % 3 - 1, y + near / 3 - 1, at.z, pedestal));
        }
        height = max(height, sub_sat(high, max(own, around)));
    }
    uint lowered = lowest > 0 ? min(pedestal, (highest - lowest) / 2) : 0;
    corners[own_start(cell_count(of_corners)) + get_global_id(0)] =
        (uint2)(highest - lowered, (TOP_LEVEL << 16) / height);
}

// A work-item for each octet, which is a row of one cell.
kernel void normalize_keys(global ushort *plane, Extent extent, uint flip, Grid grid,
                           global const uint2 *corners) {
    Octet octet = own_octet(extent);
    if (!has_pixels(octet, extent)) {
        return;
    }
    uint y = octet.row % extent.height, z = octet.row / extent.height, pitch = grid.columns + 1;
    corners += ((own_start(grid.planes) + z) * (grid.rows + 1) + y / CELL) * pitch + octet.first / CELL;
    uint down = 2 * (y % CELL) + 1;
    uint2 left = corners[0] * (16 - down) + corners[pitch] * down;
    uint2 right = corners[1] * (16 - down) + corners[pitch + 1] * down;
    const uint8 across = (uint8)(1, 3, 5, 7, 9, 11, 13, 15);
    uint8 ground = left.x * (16 - across) + right.x * across;
    uint8 gain = left.y * (16 - across) + right.y * across;
    uint8 keys = (convert_uint8(load_keys(plane, extent, octet)) ^ flip) << 8;
    uint8 levels = mul_hi((max(keys, ground) - ground) << 8, gain >> 8);
    store_keys(convert_ushort8(min(levels, (uint8)(TOP_LEVEL))), plane, extent, octet);
}
