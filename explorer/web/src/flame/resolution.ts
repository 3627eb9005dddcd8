/** The share of a pixel. It goes by the window, in steps, so that resizing a pane does not ask the server again. */
export const pixelShare = () => 1 / (Math.ceil(innerWidth / 500) * 500);
