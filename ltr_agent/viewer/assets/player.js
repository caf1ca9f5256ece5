// The video; or single frames, where the browser cannot play it or the page is an export. Sound alone shows its quotes.

const STILL_SIDE = 960;
const TICK_MILLISECONDS = 100;

class Player {
  /** `onTime` hears the time whenever it changes. */
  constructor(run, footage, onTime) {
    Object.assign(this, { run, footage, onTime, time: run.window.start, ticker: null, video: null, still: null });
    this.screen = el("div.screen");
    this.controls = el("div.controls");
    this.clock = el("span.clock");
    this.element = el("div.player", this.screen, this.controls);
    if (footage.problem) fill(this.screen, el("p.absent", el("strong", "No video"), footage.problem));
    else if (footage.playable) this.useVideo();
    else this.useStills();
    this.drawControls();
  }

  useVideo() {
    this.video = el("video", {
      src: address(runPath(this.run.id, "video")), preload: "auto", playsinline: true, "aria-label": this.run.video,
      onclick: () => this.toggle(),
      onerror: () => this.useStills(),
      // A browser that knows only the sound's codec reports no error.
      onloadedmetadata: () => (this.video?.videoWidth || !this.footage.picture ? this.seek(this.time) : this.useStills()),
    });
    fill(this.screen, this.video, !this.footage.picture && this.soundOnly());
  }

  soundOnly(why) {
    this.words = el("span", { dir: "auto" });
    return el("p.absent", { onclick: () => this.video && this.toggle() }, el("strong", "Sound only"), why, this.words);
  }

  useStills() {
    this.stop();
    this.video = null;
    if (!this.footage.picture) {
      fill(this.screen, this.soundOnly(LIVE ? "The browser cannot play this file." : "This page holds no sound."));
      return this.drawControls();
    }
    this.label = el("span.label");
    this.still = el("img", { alt: `A frame of ${this.run.video}`, onload: () => this.showStill() });
    fill(this.screen, this.still, this.label);
    this.showStill();
    this.drawControls();
  }

  /** One request at a time: each loaded frame asks for the latest time. */
  showStill() {
    const time = nearestFrame(this.time);
    if (time === this.shown || !this.still.complete) return;
    this.shown = time;
    this.still.src = frameAddress(this.run, time, STILL_SIDE);
    this.label.textContent = `Frame at ${clock(time)}${this.footage.playable ? " · the browser cannot play this file" : ""}`;
  }

  seek(time) {
    if (this.video?.readyState) this.video.currentTime = time + this.footage.origin;
    this.moveTo(time);
  }

  moveTo(time) {
    this.time = Math.min(Math.max(time, this.run.window.start), this.run.window.end);
    if (this.still) this.showStill();
    if (this.words) this.words.textContent = this.quoteAt(this.time)?.text ?? "";
    this.clock.textContent = `${clock(this.time)} / ${clock(this.run.window.end)}`;
    this.onTime(this.time);
  }

  quoteAt(time) {
    return this.run.nodes.flatMap((node) => node.quotes).findLast((quote) => quote.start <= time && time < quote.end);
  }

  toggle() {
    if (this.ticker) return this.stop();
    if (this.time >= this.run.window.end) this.seek(this.run.window.start);
    this.video?.play().catch(() => this.stop());
    this.ticker = setInterval(() => {
      this.moveTo(this.video ? this.video.currentTime - this.footage.origin : this.time + TICK_MILLISECONDS / 1000);
      if (this.video?.ended) this.moveTo(this.run.window.end);
      if (this.time >= this.run.window.end) this.stop();
    }, TICK_MILLISECONDS);
    this.drawControls();
  }

  stop() {
    clearInterval(this.ticker);
    this.ticker = null;
    this.video?.pause();
    this.drawControls();
  }

  drawControls() {
    const mute = () => {
      this.video.muted = !this.video.muted;
      this.drawControls();
    };
    const playing = { symbol: this.ticker ? "pause" : "play", shortcut: "k", bare: true };
    fill(
      this.controls,
      (this.video || this.still) && button("Play or stop the video", () => this.toggle(), playing),
      this.clock,
      el("span.file", { title: this.run.video }, this.run.video),
      this.video && button("Sound on or off", mute, { symbol: this.video.muted ? "muted" : "sound", bare: true }),
    );
  }
}
