// Images for the tests. All are 640x480, as the demo is, unless another size is asked for.

import { writeFileSync } from "node:fs";

/** The values of a frame with discs, each as [x, y, radius, value], on a background of 100. */
export function discs(list, [width, height] = [640, 480]) {
  const values = new Uint16Array(width * height).fill(100);
  for (const [x, y, radius, value = 1000] of list) {
    for (let dy = -radius; dy <= radius; dy++) {
      for (let dx = -radius; dx <= radius; dx++) if (dx * dx + dy * dy <= radius * radius) values[(y + dy) * width + x + dx] = value;
    }
  }
  return values;
}

/** So many discs in a row. */
export const row = (count, y = 100) => Array.from({ length: count }, (_, index) => [50 + 50 * index, y, 12]);

export const pgm = (values, [width, height] = [640, 480]) =>
  Buffer.concat([Buffer.from(`P5 ${width} ${height} 65535\n`), Buffer.from(values.slice().buffer).swap16()]);

/** An ImageJ hyperstack, with the channel changing fastest. `axes` is such as "channels=2 frames=3". */
export function writeHyperstack(path, axes, planes) {
  const text = Buffer.from(`ImageJ=1.54\nimages=${planes.length}\n${axes.replaceAll(" ", "\n")}\nhyperstack=true\n\0`);
  const [TAGS, PIXELS_AT] = [9, 256];
  const [length, directoryLength] = [planes[0].byteLength, 2 + 12 * TAGS + 4];
  const directoriesAt = PIXELS_AT + planes.length * length;
  const file = Buffer.alloc(directoriesAt + planes.length * directoryLength);
  file.write("II*\0");
  file.writeUInt32LE(directoriesAt, 4);
  text.copy(file, 8);
  planes.forEach((plane, index) => {
    Buffer.from(plane.buffer).copy(file, PIXELS_AT + index * length);
    const tags = [[256, 640], [257, 480], [258, 16], [259, 1], [262, 1], [270, 8], [273, PIXELS_AT + index * length], [278, 480], [279, length]];
    let at = file.writeUInt16LE(TAGS, directoriesAt + index * directoryLength);
    for (const [tag, value] of tags) {
      at = file.writeUInt16LE(tag === 270 ? 2 : 4, file.writeUInt16LE(tag, at));
      at = file.writeUInt32LE(value, file.writeUInt32LE(tag === 270 ? text.length : 1, at));
    }
    file.writeUInt32LE(index + 1 < planes.length ? at + 4 : 0, at);
  });
  writeFileSync(path, file);
}
