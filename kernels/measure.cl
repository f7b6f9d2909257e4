// The shape and the brightness of each object. For each object of the table, `measures` has the
// three words of an outline and the 64-bit sums of x * x, y * y and x * y. Then it has three words
// for each intensity: a 64-bit sum and the greatest key.

enum { OUTLINE_WORDS = 3 };

// What tells an object's pixels from others. `basins` and `roots` are used only if `root` is not
// NONE.
typedef struct {
    global const uchar *mask;
    global const uint *basins, *roots;
    uint root;
    // The basin that was last found to belong to it, which saves looking up its root again.
    uint known;
} Member;

bool is_member(Member *object, Extent extent, int2 at) {
    if ((uint)at.x >= extent.width || (uint)at.y >= extent.height) {
        return false;
    }
    if (object->root == NONE) {
        return object->mask[8 * at.y * extent.stride + at.x / 8] >> at.x % 8 & 1;
    }
    uint basin = object->basins[at.y * extent.width + at.x];
    if (basin != NONE && basin != object->known && object->roots[basin - HAS_BASIN] == object->root) {
        object->known = basin;
    }
    return basin == object->known;
}

// From a vertex to the pixel that is ahead on the object's side, heading left, down, right or up.
int2 ahead_of(uint heading) {
    return (int2)(-(heading % 4 % 3 == 0), -(int)(heading % 4 / 2));
}

// The lengths along x and y, and the corners, as `Outline::trace` in src/frame/outline.rs has them.
uint3 trace(Member *object, Extent extent, uint rank, int2 start) {
    while (is_member(object, extent, start)) {
        start.x++;
    }
    uint3 outline = (uint3)(0, 0, 1);
    uint heading = 0, side = 0;
    bool was_corner = true;
    for (int2 vertex = start;;) {
        bool is_upright = heading % 2 == 1;
        vertex += is_upright ? (int2)(0, 2 - (int)heading) : (int2)((int)heading - 1, 0);
        outline += (uint3)(!is_upright, is_upright, 0);
        side++;
        if (vertex.x == start.x && vertex.y == start.y) {
            return outline;
        }
        bool ahead = is_member(object, extent, vertex + ahead_of(heading));
        bool beyond = is_member(object, extent, vertex + ahead_of(heading + 3));
        if (!ahead || beyond) {
            was_corner = side > 1 || !was_corner;
            outline.z += was_corner;
            heading = (heading + (beyond && (ahead || rank > 1) ? 3 : 1)) % 4;
            side = 0;
        }
    }
}

bool has_objects(global const uint *header, uint capacity, uint table_capacity) {
    return header[HEADER_RUNS] <= capacity && header[HEADER_OBJECTS] <= table_capacity;
}

// Clears each object's `words`, and traces its outline unless `rank` is 0. `rule` has no rounds if
// the objects are not split. An outline is one long chain of steps, so only one work-item in
// `spacing` has an object: that spreads them over the whole device.
kernel void trace_outlines(global const uchar *mask, Extent extent, uint rank, Watershed rule,
                           global const uint *basins, global const uint *roots, global uint *header,
                           uint capacity, uint table_capacity, uint spacing, uint words,
                           global uint *measures) {
    global const Sums *table = own_table(header, table_capacity);
    header += own_start(HEADER_WORDS);
    uint place = get_global_id(0) / spacing;
    if (get_global_id(0) % spacing != 0 || !has_objects(header, capacity, table_capacity) ||
        place >= header[HEADER_OBJECTS]) {
        return;
    }
    measures += (own_start(table_capacity) + place) * words;
    for (uint word = 0; word < words; word++) {
        measures[word] = 0;
    }
    if (rank == 0 || (rule.rounds != 0 && !is_merged(header, rule))) {
        return;
    }
    uint first = table[place].first;
    Member object = {mask + own_start(8 * word_count(extent)), basins, roots, NONE, 0};
    if (rule.rounds != 0) {
        object.basins += own_start(pixel_count(extent));
        object.roots += own_start(rule.basin_capacity);
        object.root = object.roots[object.basins[first] - HAS_BASIN];
    }
    uint3 outline =
        trace(&object, extent, rank, (int2)(first % extent.width, first / extent.width));
    measures[0] = outline.x;
    measures[1] = outline.y;
    measures[2] = outline.z;
}

// Adds each run of a plane to the sums of its object's squares.
kernel void sum_squares(global const uint *header, uint capacity, uint table_capacity,
                        global const Run *runs, uint words, global uint *measures) {
    header += own_start(HEADER_WORDS);
    if (!has_objects(header, capacity, table_capacity) || get_global_id(0) >= header[HEADER_RUNS]) {
        return;
    }
    Run run = runs[own_start(capacity) + get_global_id(0)];
    ulong len = run.end - run.start, last = run.end - 1, y = run.row;
    measures += (own_start(table_capacity) + run.object) * words + OUTLINE_WORDS;
    add_long(measures, len * run.start * last + (len - 1) * len * (2 * len - 1) / 6);
    add_long(measures + 2, len * y * y);
    add_long(measures + 4, len * (run.start + last) / 2 * y);
}

// Adds each run's keys to the words of its object from `first_word` on. With a `ceiling` of 0 they
// are not corrected.
kernel void sum_brightness(global const uchar *frame, FrameView view, Extent extent, int choice,
                           global const uint2 *corrections, uint ceiling, global const uint *header,
                           uint capacity, uint table_capacity, global const Run *runs, uint words,
                           uint first_word, global uint *measures) {
    header += own_start(HEADER_WORDS);
    if (!has_objects(header, capacity, table_capacity) || get_global_id(0) >= header[HEADER_RUNS]) {
        return;
    }
    Run run = runs[own_start(capacity) + get_global_id(0)];
    Line line = line_of(frame, &view, extent, run.row);
    uint sum = 0, most = 0, row_start = run.row % extent.height * extent.width;
    for (uint x = run.start; x < run.end; x++) {
        uint key = selected_at(&view, &line, x, choice);
        key = ceiling != 0 ? corrected(key, corrections[row_start + x], ceiling) : key;
        sum += key;
        most = max(most, key);
    }
    measures += (own_start(table_capacity) + run.object) * words + first_word;
    add_long(measures, sum);
    atomic_max(&measures[2], most);
}
