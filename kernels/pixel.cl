// Reads pixels of any format straight from the frame as it was uploaded.
//
// A key is an unsigned number that sorts as the stored value does. See src/frame/sample.rs.

enum { MODEL_GRAY, MODEL_RGB, MODEL_BAYER, MODEL_YUV };
enum { UNPACKED, MONO10P, MONO12P, MONO12PACKED };
enum { SELECT_MAX = -1, SELECT_LUMA = -2 };

// The frame's layout, and the corner of the window that is counted. Offsets are in bytes.
typedef struct {
    long origin, row_stride, plane_stride, channel_stride, frame_stride;
    long u_origin, v_origin, chroma_row_stride;
    int pixel_stride, chroma_pixel_stride, chroma_shift_x, chroma_shift_y;
    int width, height, left, top;
    int model, sample_bytes, sign_bit, is_float;
    int red_x, red_y;
    int black, luma_gain, red_v, green_u, green_v, blue_u;
    int bit_packing, padding;
} FrameView;

// One row of the frame.
typedef struct {
    global const uchar *frame;
    long start;
    int y, z;
} Line;

Line line_of(global const uchar *frame, const FrameView *view, Extent extent, uint row) {
    Line line;
    line.frame = frame + own_start(view->frame_stride);
    line.y = view->top + row % extent.height;
    line.z = row / extent.height;
    line.start = view->origin + line.y * view->row_stride + line.z * view->plane_stride;
    return line;
}

// Pixel x of a row whose pixels share bytes. See src/frame/bit_packing.rs.
uint unpacked(global const uchar *row, int x, int packing) {
    uint bits = packing == MONO10P ? 10 : 12, bit = x * bits;
    uint first = row[bit >> 3], second = row[(bit >> 3) + 1];
    if (packing == MONO12PACKED && (x & 1) == 0) {
        return (first << 4) | (second & 15);
    }
    return ((first | (second << 8)) >> (bit & 7)) & ((1u << bits) - 1);
}

// The key of the sample `offset` bytes from the first of pixel x.
uint key_at(const FrameView *view, const Line *line, int x, long offset) {
    global const uchar *at = line->frame + line->start + (long)x * view->pixel_stride + offset;
    if (view->sample_bytes == 1) {
        return *at ^ (uint)view->sign_bit;
    }
    if (view->bit_packing != UNPACKED) {
        return unpacked(at, x, view->bit_packing);
    }
    if (view->sample_bytes == 2) {
        return *(global const ushort *)at ^ (uint)view->sign_bit;
    }
    uint stored = *(global const uint *)at;
    if (view->is_float && (stored & 0x7fffffffu) > 0x7f800000u) {
        return 0xffffffffu;
    }
    return view->is_float && stored >> 31 ? ~stored : stored ^ (uint)view->sign_bit;
}

// The places before and after `at`. Mirroring at the edges keeps a mosaic's colours in step.
int2 mirrored_neighbours(int at, int len) {
    int before = at > 0 ? at - 1 : min(1, len - 1);
    return (int2)(before, at + 1 < len ? at + 1 : before);
}

uint3 demosaic(const FrameView *view, const Line *line, int x) {
    int2 beside = mirrored_neighbours(x, view->width);
    int2 rows = mirrored_neighbours(line->y, view->height) - line->y;
    long up = rows.s0 * view->row_stride, down = rows.s1 * view->row_stride;
    uint centre = key_at(view, line, x, 0);
    uint across = key_at(view, line, beside.s0, 0) + key_at(view, line, beside.s1, 0);
    uint along = key_at(view, line, x, up) + key_at(view, line, x, down);
    bool red_row = (line->y & 1) == view->red_y, red_column = (x & 1) == view->red_x;
    // In the order of a red row; a blue row has red and blue the other way round.
    uint3 color = (uint3)((across + 1) >> 1, centre, (along + 1) >> 1);
    if (red_row == red_column) {
        uint corners = key_at(view, line, beside.s0, up) + key_at(view, line, beside.s1, up) +
                       key_at(view, line, beside.s0, down) + key_at(view, line, beside.s1, down);
        color = (uint3)(centre, (across + along + 2) >> 2, (corners + 2) >> 2);
    }
    return red_row ? color : color.zyx;
}

uint yuv_level(int fixed_point) {
    return min(max(fixed_point, 0) >> 20, 255);
}

uint3 from_yuv(const FrameView *view, const Line *line, int x) {
    long offset = (long)(x >> view->chroma_shift_x) * view->chroma_pixel_stride +
                  (line->y >> view->chroma_shift_y) * view->chroma_row_stride +
                  line->z * view->plane_stride;
    int u = line->frame[view->u_origin + offset] - 128;
    int v = line->frame[view->v_origin + offset] - 128;
    int luma = max((int)key_at(view, line, x, 0) - view->black, 0) * view->luma_gain + (1 << 19);
    return (uint3)(yuv_level(luma + view->red_v * v),
                   yuv_level(luma + view->green_u * u + view->green_v * v),
                   yuv_level(luma + view->blue_u * u));
}

// Red, green and blue of pixel x of the window.
uint3 color_at(const FrameView *view, const Line *line, int x) {
    x += view->left;
    switch (view->model) {
    case MODEL_RGB:
        return (uint3)(key_at(view, line, x, 0), key_at(view, line, x, view->channel_stride),
                       key_at(view, line, x, 2 * view->channel_stride));
    case MODEL_BAYER:
        return demosaic(view, line, x);
    case MODEL_YUV:
        return from_yuv(view, line, x);
    default:
        return (uint3)(key_at(view, line, x, 0));
    }
}

// One value of pixel x of the window. `choice` is a channel from 0, or a SELECT_ constant.
uint selected_at(const FrameView *view, const Line *line, int x, int choice) {
    if (choice >= 0 && view->model <= MODEL_RGB) {
        return key_at(view, line, view->left + x, choice * view->channel_stride);
    }
    uint3 color = color_at(view, line, x);
    switch (choice) {
    case SELECT_MAX:
        return max(color.x, max(color.y, color.z));
    case SELECT_LUMA:
        return (9798 * color.x + 19235 * color.y + 3735 * color.z + 16384) >> 15;
    default:
        return choice == 0 ? color.x : choice == 1 ? color.y : color.z;
    }
}

// A work-item for each octet.
kernel void extract(global const uchar *frame, FrameView view, Extent extent, int choice,
                    global ushort *plane) {
    Octet octet = own_octet(extent);
    if (!has_pixels(octet, extent)) {
        return;
    }
    Line line = line_of(frame, &view, extent, octet.row);
    global const uchar *start =
        line.frame + line.start + 2 * (view.left + octet.first) + choice * view.channel_stride;
    ushort8 keys = 0;
    // Most frames of a microscope can be copied eight keys at a time.
    if (choice >= 0 && view.model == MODEL_GRAY && view.sample_bytes == 2 &&
        view.pixel_stride == 2 && (size_t)start % 16 == 0 && octet.end == octet.first + 8) {
        keys = *(global const ushort8 *)start ^ (ushort)view.sign_bit;
    } else {
        for (uint x = octet.first; x < octet.first + 8; x++) {
            keys = with_next(keys, selected_at(&view, &line, min(x, octet.end - 1), choice));
        }
    }
    store_keys(keys, plane, extent, octet);
}

// `Narrow` of src/count/plan/narrow.rs.
typedef struct {
    uint low, high, blank;
    int exponent;
} Narrow;

// The same for 32-bit samples, with a work-item for each pixel. It keeps to integers, since devices
// may flush tiny floats to zero.
kernel void narrow(global const uchar *frame, FrameView view, Extent extent, int choice, Narrow by,
                   long offset, global ushort *plane) {
    plane += own_start(pixel_count(extent));
    uint index = get_global_id(0), row = index / extent.width;
    if (row >= row_count(extent)) {
        return;
    }
    Line line = line_of(frame, &view, extent, row);
    uint wide = selected_at(&view, &line, index % extent.width, choice);
    uint key = clamp(wide, by.low, by.high);
    // The value is `digits` times two to the power of `shift`, in steps of the narrow keys.
    long digits = (long)key - (uint)view.sign_bit;
    int shift = -by.exponent;
    if (view.is_float) {
        uint stored = key >> 31 ? key : ~key, exponent = stored >> 23 & 0xff;
        digits = (stored & 0x7fffff) | (exponent != 0 ? 0x800000 : 0);
        digits = key >> 31 ? digits : -digits;
        shift += (int)max(exponent, 1u) - 150;
    }
    long steps = shift >= 0 ? digits * (1L << min(shift, 62)) : -(-digits >> min(-shift, 62));
    plane[index] = view.is_float && wide == 0xffffffffu ? by.blank : steps - offset;
}
