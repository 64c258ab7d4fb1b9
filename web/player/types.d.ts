// What the page, the Python player and the server say to each other.

type Point = [number, number];
type Sprite =
  | { kind: "Text"; text: string; size: number; colour: string; box: Point; bold: boolean }
  | { kind: "Picture"; file: string; height: number }
  | { kind: "Box"; size: Point; fill: string | null; outline: string | null; line: number; radius: number };
type Placed = [sprite: number, x: number, y: number];
type Heard = [kind: string, time: number, code: string, ...more: (string | number)[]];
type Phase = { name: string; accepts: string[]; buttons: [role: string, label: string][]; pointer: boolean; typing: boolean };
type Orders = {
  sound?: [file: string, name: string, due: number]; silence?: boolean; sprites?: Sprite[]; screen?: Placed[]; phase?: Phase;
  log?: string; lines?: string[]; over?: boolean;
};
type Stage = { ended?: Ended; fonts: [string, string]; files: string[]; text_scale: number; is_task: boolean };

type Ended = "completed" | "declined";
type Seat = { subject: string; visit: string; factors: Record<string, unknown>; number: number };
type Standing = { seat?: Seat; ended?: Ended; code?: string; link?: string | null; file?: string };
type Chunk = { log: string; first: number; lines: string[] };
type Identity = { key: string; seat?: Seat; ended?: Ended };
type Link = { recruitment_id: string; given: Record<string, string> };

interface Keeper {
  /** Whether it can say how many lines it has. If not, each page load sends them all again. */
  counts: boolean;
  enter(player: () => Promise<Player>): Promise<Standing>;
  save(seat: Seat, chunks: Chunk[]): Promise<Record<string, number>>;
  finish(seat: Seat, ended: Ended): Promise<Standing>;
}

interface Player {
  assign(given: string, earlier: string): string;
  begin(seat: string, logs: string): string;
  next_stage(): string;
  launch(now: number, about: string): void;
  frame(frame: number, now: number, heard: string): string;
  take_orders(): string;
}

interface Settings {
  keeper: "server" | "jatos" | "file";
  site: string;
  words: Record<string, string>;
  idParameters: string[];
  idRequired: boolean;
  idPattern: string;
  given: Record<string, string[]>;
  firstVisit: string;
  prefix: string;
  abandonMinutes: number;
  maxParticipants: number;
  smallestWindow: Point;
  fullScreen: boolean;
  background: string;
}

type Place = { key: string; factors: Seat["factors"]; number: number; heard: number; ended?: Ended };

declare const jatos: {
  onLoad(then: () => void): void;
  studyResultId: string;
  urlQueryParameters: Record<string, string>;
  batchSession: { getAll(): Record<string, Place>; set(name: string, value: Place): PromiseLike<void> };
  appendResultData(text: string): PromiseLike<void>;
  endStudy(successful: boolean, message?: string): void;
  endStudyAjax(successful: boolean, message?: string): PromiseLike<void>;
};
