// The links that keep the settings as files.

/** @import { Tuning } from "./types.js" */
/** @import { Commands } from "./server.js" */
import { element, make, rebuild, setText } from "./dom.js";

/**
 * Holds a download back until the changes before it are made. Leaving a field for the link is one.
 * @param {Commands} commands
 */
export function downloadAfter(commands) {
  addEventListener("click", async (event) => {
    const link = event.target;
    if (!(link instanceof HTMLAnchorElement) || !commands.isBusy) return;
    event.preventDefault();
    await commands.allSent;
    link.click();
  });
}

/** @param {Tuning} tuning */
export function showDownloads({ classes, misfit, is_checking }) {
  const listed = [...classes.keys()].filter((index) => classes[index].list);
  rebuild(element("color-lists"), listed, () =>
    listed.map((index) => {
      const label = classes[index].name ? `Colours of ${classes[index].name}` : "Colour list";
      return make("a", { className: "button", href: `colors.csv?class=${index}`, download: "", title: "For --colors. It has every colour within the tolerance, so it needs no --tolerance" }, label);
    }),
  );
  const taught = [...classes.keys()].filter((index) => classes[index].is_taught);
  rebuild(element("model-files"), taught, () =>
    taught.map((index) => {
      const label = classes[index].name ? `Model of ${classes[index].name}` : "Model";
      return make("a", { className: "button", href: `model.safetensors?class=${index}`, download: "", title: "For --model. The pipeline file needs it in its own folder" }, label);
    }),
  );
  const checking = is_checking ? "Still checking that the settings suit all the files." : "";
  setText("misfit", misfit ? `These settings do not suit all the files. ${misfit}` : checking);
  element("misfit").hidden = !misfit && !is_checking;
}
