// SPDX-License-Identifier: GPL-2.0
// Boxes written straight into pixels. A dense timeline has one for each pixel of each row, and a canvas would take
// several times as long to fill those itself.

export function contextOf(
  canvas: HTMLCanvasElement,
  settings?: CanvasRenderingContext2DSettings,
): CanvasRenderingContext2D {
  const context = canvas.getContext("2d", settings);

  if (!context) throw new Error("The browser gives no canvas.");
  return context;
}

export class Raster {
  private readonly context = contextOf(document.createElement("canvas"), { willReadFrequently: true });
  private readonly colours = new Map<string, number>();
  private image = new ImageData(1, 1);
  private pixels = new Uint32Array(1);

  /** Any colour of CSS as a pixel. */
  colour(css: string): number {
    let colour = this.colours.get(css);

    if (colour === undefined) {
      this.context.fillStyle = css;
      this.context.clearRect(0, 0, 1, 1);
      this.context.fillRect(0, 0, 1, 1);
      colour = new Uint32Array(this.context.getImageData(0, 0, 1, 1).data.buffer)[0];
      this.colours.set(css, colour);
    }
    return colour;
  }

  clear(width: number, height: number): void {
    if (width !== this.image.width || height !== this.image.height) {
      Object.assign(this.context.canvas, { width, height });
      this.image = new ImageData(width, height);
      this.pixels = new Uint32Array(this.image.data.buffer);
    }
    this.pixels.fill(0);
  }

  /** In whole pixels. It may reach past the top and the bottom, but not past the sides. */
  fill(left: number, right: number, top: number, bottom: number, colour: number): void {
    const { pixels } = this;
    const { width, height } = this.image;
    const end = Math.min(bottom, height) * width;

    for (let line = Math.max(top, 0) * width; line < end; line += width) {
      for (let at = line + left; at < line + right; at++) pixels[at] = colour;
    }
  }

  copyTo(context: CanvasRenderingContext2D): void {
    this.context.putImageData(this.image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.context.canvas, 0, 0);
  }
}
