// The explorer's HTTP API. explorer/server implements it.
//
// Every route is `POST api/<route>`, relative to the page, with a JSON body and `Content-Type: application/json`.
// The token goes in `Authorization: Bearer`. `podprof view` puts its own in the address's fragment (`#token=…`). The shared
// explorer takes a Kubernetes token, which a proxy may add instead: try without one, and ask for one on a 401.
// Times are milliseconds since the epoch, with a fraction. Values are in the reply's `unit`. Shares run from 0 to 1.

export interface Routes {
  info: [Record<string, never>, Info];
  namespaces: [Record<string, never>, { namespaces: string[] }];
  sessions: [Scope, { sessions: Session[] }];
  services: [Scope, { services: Service[] }];
  targets: [{ namespace: string }, { targets: Target[] }];
  /** Runs a session of two seconds, and so may take a minute. */
  processes: [{ namespace: string; pods: string[] }, { processes: Process[] }];
  "sessions/create": [NewSession, CreatedSession];
  "sessions/stop": [{ namespace: string; name: string }, Record<string, never>];

  summary: [Query, Summary];
  suggest: [SuggestQuery, Suggestions];
  series: [SeriesQuery, SeriesReply];
  tree: [TreeQuery, TreeReply];
  functions: [FunctionsQuery, FunctionsReply];
  frame: [FrameQuery, FrameReply];
  source: [SourceQuery, SourceReply];
  /** Of all types, the weightiest first. There is always one. */
  findings: [Query, Reply & { findings: Finding[] }];
  threads: [ThreadsQuery, ThreadsReply];
  wakers: [Query & { name?: string; limit?: number }, WakersReply];
  leaks: [Query & { limit?: number }, LeaksReply];
  timeline: [TimelineQuery, TimelineReply];
  "diff/tree": [DiffTreeQuery, DiffTreeReply];
  "diff/functions": [DiffFunctionsQuery, DiffFunctionsReply];
  /** The file itself, named by `Content-Disposition`. `Podprof-Warning` tells what it lacks. It answers 202 until every window is read. */
  export: [ExportQuery, Blob];

  views: [{ namespace?: string }, { views: SavedView[] }];
  /** Replaces a view of the same name. */
  "views/save": [{ namespace?: string; name: string; state: string }, SavedView];
  "views/delete": [{ namespace?: string; name: string }, Record<string, never>];
}

/** The body of every status from 400 up. 401: no valid token. 403: not allowed. 413, 422: past a limit. 503: busy. */
export interface Failure {
  error: { reason: string; message: string; remedy: string };
}

export interface Progress {
  /** Windows read, and to read. `total` is 0 while they are being listed. */
  done: number;
  total: number;
}

/** The body of a 202, from any query: there is nothing to draw yet. Ask again at once, since the server waits for news. */
export interface Loading {
  progress: Progress;
}

export interface Info {
  version: string;
  /** `files`: SOURCE arguments and no cluster routes. `cluster`: the user's kubeconfig. `shared`: the service in a cluster. */
  mode: "files" | "cluster" | "shared";
  /** Empty unless shared. */
  user: string;
  /** The kubeconfig's context and namespace. Empty unless the mode is `cluster`. */
  context: string;
  namespace: string;
  /** The SOURCE arguments. */
  sources: string[];
  presets: { name: string; description: string; type: string }[];
  exportFormats: string[];
  frameFields: string[];
}

// ---- The cluster

/** A number is a time. A text is as for `--from`: RFC 3339, `now-15m`, `start+30s` or `end-30s`. */
export type Moment = number | string;

export interface Scope {
  /** Empty, for `sessions` only: every namespace that the user may read. */
  namespace: string;
  /** With no times, `services` goes back 30 days. */
  from?: Moment;
  to?: Moment;
}

export interface Session {
  namespace: string;
  name: string;
  /** For `Selection.sources`. Add `@2` for its second run. */
  source: string;
  run: number;
  phase: "Pending" | "Running" | "Succeeded" | "PartiallySucceeded" | "Failed";
  reason: string;
  message: string;
  types: string[];
  target: string;
  /** The filters within its pods. Processes are names or pids. */
  containers: string[];
  processes: string[];
  continuous: boolean;
  /** What was asked for, in milliseconds. Absent if continuous. */
  duration?: number;
  pods: number;
  samples: number;
  /** Stored windows. With none there is nothing to open yet. */
  artifacts: number;
  expired: boolean;
  start: number;
  end?: number;
  hottest?: string;
  /** The title of its weightiest finding. */
  finding?: string;
  /** Of a flight recorder, the latest first. */
  firings?: Firing[];
}

export interface Firing {
  number: number;
  reason: string;
  /** Its pod and container, in words, and as conditions. */
  subject: string;
  where: string[];
  value: string;
  time: number;
  /** All that was stored for it, the calm at its start, and its last seconds. */
  whole: [number, number];
  calm: [number, number];
  last: [number, number];
}

export interface Service {
  /** A value of `service.name`. */
  name: string;
  /** For `Selection.sources`. */
  source: string;
  sessions: string[];
  types: string[];
}

/** A pod that runs, or ran in the last 30 minutes. The form filters these itself. */
export interface Target {
  pod: string;
  /** For `NewSession.target`: `deployment/checkout`, or `pod/NAME` if it has no owner. */
  workload: string;
  application: string;
  instance: string;
  node: string;
  nodeIp: string;
  running: boolean;
  containers: string[];
  /** Those that recent sessions saw. */
  processes: Process[];
}

export interface Process {
  pod: string;
  container: string;
  pid: number;
  name: string;
  runtime: string;
  samples: number;
}

export interface NewSession {
  namespace: string;
  /** One of these three: `deployment/checkout`, `pod/web-0` or `node/a`; a label selector; pods by name. */
  target?: string;
  selector?: string;
  pods?: string[];
  name?: string;
  types?: string[];
  frequency?: number;
  /** `1m`, or `continuous`. */
  duration?: string;
  containers?: string[];
  /** Names, or pids as text. */
  processes?: string[];
  /** Checks it and gives the YAML, with no call to the cluster. */
  dryRun?: boolean;
}

export interface CreatedSession {
  yaml: string;
  /** Absent in a dry run. */
  session?: Session;
}

export interface SavedView {
  name: string;
  /** The page's own text, such as its query string. At most 8 KiB. */
  state: string;
  savedBy: string;
  savedAt: number;
}

// ---- Queries. docs/filters.md gives the notation of conditions and patterns.

export interface Selection {
  /** Where `sources` are. Unused over files. */
  namespace?: string;
  /**
   * Over files, any of `Info.sources`, and all by default. Else `session/NAME`, `session/NAME@RUN`, or `service/NAME`:
   * that service's samples from the namespace's continuous sessions, over the last hour unless `from` is set.
   */
  sources?: string[];
  /** `cpu`, `off-cpu`, `alloc` or a sample type. By default the data's own. */
  type?: string;
  from?: Moment;
  to?: Moment;
  /** "Linked to spans" is the condition `span_id`. One trace or span is `trace_id=HEX` or `span_id=HEX`. */
  where?: string[];
  keepStack?: string[];
  dropStack?: string[];
  keepFrame?: string[];
  dropFrame?: string[];
  presets?: string[];
}

export interface Query {
  selection: Selection;
  /** Attributes, which become the first levels of a tree, and at most one of `function`, `line`, `file` and `binary`. */
  groupBy?: string[];
}

/** `path` and `search` are as in `TreeQuery`, for the formats that draw a graph. */
export interface ExportQuery extends Query {
  format: string;
  path?: string[];
  search?: string;
}

export interface Charge {
  /** `caller` makes a wait or an allocation the self of its nearest own caller, and idle waits that of one row. */
  charge?: "leaf" | "caller";
}

export interface Reply {
  type: string;
  /** `nanoseconds`, `bytes`, `count` or another producer's word. */
  unit: string;
  /** Of the whole selection. */
  total: number;
  samples: number;
  /** Present while windows are still being read: draw this, and ask again at once. */
  progress?: Progress;
  /** In a cluster. It changes when a source ends or starts another run, and earlier replies are then out of date. */
  revision?: string;
}

export interface Summary extends Reply {
  /** Of all the data, or for a service or a long session of the windows in range. Both are 0 if it does not tell its time. */
  start: number;
  end: number;
  /** `name` is for `Selection.type`. `profileType` is set on the one that stands for each of podprof's own types. */
  types: { name: string; unit: string; profileType?: string }[];
  attributes: string[];
  hasTimeline: boolean;
  wholeNode: boolean;
  /** The range is too long to hold each sample: it has no timeline, thread ids or span ids, though `where` still takes them. */
  summed: boolean;
  /** A source is still capturing, so asking again later gives more. */
  live: boolean;
  /** Those that concern the selection and its type. */
  warnings: { message: string; remedy: string }[];
  /** Of the selection, for podprof's own results. */
  quality?: { completeStacks: number; namedFrames: number };
}

export interface SuggestQuery extends Query {
  /** One of the two: an attribute, or one of `Info.frameFields`. */
  attribute?: string;
  frameField?: string;
  contains?: string;
  /** 50 by default. */
  limit?: number;
}

export interface Suggestions extends Reply {
  /** Within the selection, largest first. */
  values: { value: string; total: number }[];
  leftOut: number;
}

export interface SeriesQuery extends Query {
  sumBy?: string[];
  /** At most so many steps, each of a round length. 120 by default, and 2000 at most. */
  points?: number;
  /** The rest are summed as one more, with `other` set. 12 by default. */
  limit?: number;
}

export interface Finding {
  id: string;
  severity: "critical" | "warning" | "info";
  title: string;
  share: number;
  evidence: string;
  remedy: string;
  /** The command that shows the evidence. Empty texts stand for no choice. */
  view: { command: string; type: string; function: string; where: string[] };
}

export interface Vitals {
  /** The containers' CPU or memory limit, as a value of one step. 0 if there is none for this type. */
  limit: number;
  /** For each step, the share of periods in which the worst container was throttled. */
  throttled: number[];
  /** For each step, of the JVMs' heaps: bytes, a count, and nanoseconds. */
  heap: { used: number[]; capacity: number[]; collections: number[]; paused: number[] } | null;
  events: {
    time: number;
    kind: "start" | "exit" | "oomKill" | "firing" | "other";
    container: string;
    detail: string;
  }[];
}

export interface SeriesReply extends Reply {
  /** Absent from a summed range. */
  vitals?: Vitals;
  /** Each value is a reading, so steps do not add up. */
  level?: boolean;
  start: number;
  step: number;
  series: { name: string; group: Record<string, string>; total: number; values: number[]; other?: boolean }[];
  /** Says so if the type has no timeline, and the values are only each window's total, spread evenly. */
  note?: string;
}

export interface FrameSymbol {
  name: string;
  /** `group` is a level that `groupBy` made, and `root` the top of a tree with no focus. */
  class: "own" | "library" | "kernel" | "group" | "root";
  /** `native`, `kernel`, `go` and so on. */
  type: string;
  file: string;
  line: number;
  /** `several` if the name is in more than one. `binaries` then has each one's part, largest first. */
  binary: string;
  binaries?: { binary: string; total: number }[];
  /** Its name holds the query's `search`. */
  matched?: boolean;
}

/** The flame graph, the call tree, back traces (`focus` and `bottomUp`) and merged callees (`focus`). */
export interface TreeQuery extends Query {
  bottomUp?: boolean;
  /** A function's name: the tree starts there. */
  focus?: string;
  /** Names from below the top down to the node to zoom to or expand. The reply's first node is that one. */
  path?: string[];
  /** Of the first node: 1 / width in pixels. Smaller nodes are left out. 0.0005 by default. */
  minShare?: number;
  /** Levels below the first node. 1 expands one row of the call tree. */
  maxDepth?: number;
  /** Text to look for in names, in any case. */
  search?: string;
  /** Also sends the calls that lead to the 50 largest matching functions, however small. */
  revealMatches?: boolean;
}

/** Columns of one length: depth first, widest child first. */
export interface Nodes {
  /** Into `symbols`. */
  symbol: number[];
  /** 0 for the first node. */
  depth: number[];
  total: number[];
  /** A node has children, sent or not, exactly if `total` differs from `self`. */
  self: number[];
  samples: number[];
  /** Distinct stacks that pass through it. */
  stacks: number[];
  /** Hidden frames that it calls. `frame` names them. */
  filteredCalls: number[];
}

export interface TreeReply extends Reply {
  symbols: FrameSymbol[];
  /** At most 20,000: past that the smallest are left out. */
  nodes: Nodes;
  /** The nodes above the first, top first: one for each name in `path`. */
  ancestors: { symbol: number; total: number; self: number; samples: number }[];
  /** The value of the selection's stacks that hold a match for `search`, drawn or not. */
  matched?: number;
}

export interface Page {
  search?: string;
  ascending?: boolean;
  offset?: number;
  /** 100 by default, and 5000 at most. */
  limit?: number;
}

export interface FunctionsQuery extends Query, Page, Charge {
  sort?: "self" | "total" | "samples" | "name";
}

export interface FunctionRow extends FrameSymbol {
  group?: string;
  self: number;
  total: number;
  /** Behind `total`, and behind `self`. */
  samples: number;
  selfSamples: number;
}

export interface FunctionsReply extends Reply {
  /** Rows on all pages. */
  count: number;
  functions: FunctionRow[];
  /** What `charge` has done, in words. */
  charging?: string;
}

export interface SourceQuery extends Query {
  name: string;
}

export interface SourceFile {
  /** As the profile has it. */
  file: string;
  total: number;
  /** Where the text was read, or else why there is none. A shared explorer reads no file. */
  localPath?: string;
  note?: string;
  /** In order. Line 0 has the samples whose line is not known. */
  lines: { line: number; self: number; total: number; text?: string; url?: string }[];
}

export interface SourceReply extends Reply {
  function: string;
  /** Largest first. */
  files: SourceFile[];
}

export interface FrameQuery extends Query, Charge {
  name: string;
  /** A node of the top-down tree, as in `TreeQuery`, whose `filteredCalls` to name. */
  path?: string[];
}

export interface ThreadId {
  name: string;
  id: string;
  pid: string;
  executable: string;
  container: string;
  pod: string;
  node: string;
  /** Conditions that narrow a selection to it. */
  where: string[];
}

export interface FrameReply extends Reply {
  function: FunctionRow;
  /** Distinct stacks that hold it. */
  stacks: number;
  /** The 50 largest of `threadCount`. */
  threads: (ThreadId & { total: number })[];
  threadCount: number;
  /** The 20 largest runs of hidden frames that the node at `path` calls, each outermost first. */
  filteredCalls: { frames: FrameSymbol[]; total: number }[];
}

export interface ThreadsQuery extends Query {
  /** Groups, and threads in each. 200 by default. */
  limit?: number;
}

/** In nanoseconds. */
export interface ThreadTime {
  onCpu: number;
  offCpu: number;
  offCpuByState: Record<string, number>;
  /** In the reply's unit, if its type is of allocations. */
  allocated?: number;
}

/** Both on- and off-CPU time, whatever the selection's type. */
export interface ThreadsReply extends Reply {
  groups: (ThreadTime & { name: string; where: string[]; threadCount: number; threads: (ThreadId & ThreadTime)[] })[];
  groupCount: number;
}

/** The flame chart. A grouping whose samples overlap in time is a 400 that gives the reason. */
export interface TimelineQuery extends Query {
  /** Attributes. By default node and CPU, or node, process and thread for off-CPU. */
  laneBy?: string[];
  /** What is in view. By default the whole selection. */
  start?: number;
  end?: number;
  /** In pixels. Where a pixel holds several samples, the stack with most of its time stands for them. */
  width: number;
  /** Lanes. 32 by default. */
  offset?: number;
  limit?: number;
  search?: string;
}

/** A run of samples that hold a match. Its times are since the epoch, and `lane` counts through all pages. */
export interface TimelineMatch {
  start: number;
  end: number;
  lane: number;
  depth: number;
}

export interface Lane {
  name: string;
  group: Record<string, string>;
  /** Columns of one length. Neighbours with the same frames from the root up are one box. Depth 0 is the process and thread. */
  boxes: { symbol: number[]; depth: number[]; start: number[]; end: number[] };
  /** Stretches of a pixel or more that hold no box. `filtered`: a filter hid samples there. */
  gaps: { start: number; end: number; filtered: boolean }[];
}

export interface TimelineReply extends Reply {
  /** The times of boxes and gaps are milliseconds after `start`. */
  start: number;
  end: number;
  laneBy: string[];
  symbols: FrameSymbol[];
  lanes: Lane[];
  laneCount: number;
  /** `idle` in a whole-node session, and else `idle or not captured`. */
  gapLabel: string;
  /** A filter may be hiding samples. */
  filtered: boolean;
  /** Says so if a part of the total has no time of its own. */
  note?: string;
  /** For `search`, in view or not: the first thousand of `matchCount`. */
  matches?: TimelineMatch[];
  matchCount?: number;
  /** In a profile with `wakers`, and lanes of threads: the ends of the longest waits in view. */
  wakes?: Wake[];
}

/** The thread of one of the reply's lanes ended the wait of another's. */
export interface Wake {
  time: number;
  from: number;
  to: number;
}

/** Who ended the waits under the function `name`. A cause, such as `[timer]`, has no process. */
export interface WakersReply extends Reply {
  wakers: Waker[];
}

export interface Waker {
  wokenBy: string;
  total: number;
  futex: string;
  pod: string;
  process: string;
  threadName: string;
  threadId: string;
  /** The conditions that choose the waker's own samples. */
  where: string[];
}

/** `selection` is the new side. The base takes the new side's type. */
export interface DiffQuery extends Query {
  base: Selection;
}

export interface DiffReply extends Reply {
  base: { total: number; samples: number };
}

export interface DiffTreeQuery extends DiffQuery, Omit<TreeQuery, "focus"> {}

/** It has the nodes of both sides, so `total` may be 0. `minShare` and the order go by the sum of both shares. */
export interface DiffTreeReply extends DiffReply, TreeReply {
  nodes: Nodes & { baseTotal: number[]; baseSelf: number[] };
}

export interface Change {
  base: number;
  new: number;
  baseShare: number;
  newShare: number;
  /** Of share, from -100 to 100. */
  points: number;
  /** More than sampling noise explains. */
  significant: boolean;
}

export interface DiffFunctionsQuery extends DiffQuery, Page, Charge {
  /** By the size of that change. `growth` puts first what grew beyond noise, by self or total. */
  sort?: "self" | "total" | "name" | "growth";
}

export interface DiffFunctionsReply extends DiffReply {
  count: number;
  functions: { name: string; group?: string; self: Change; total: Change }[];
  charging?: string;
  /** The time that each side's pods were watched for, summed. Absent or 0 where it is not known. */
  podSeconds?: { base: number; new: number };
}

export interface SourcePlace {
  name: string;
  file: string;
  line: number;
}

/** A line whose level keeps rising. Its figures are summed over the processes in which it does. */
export interface Leak extends SourcePlace {
  group?: Record<string, string>;
  perHour: number;
  first: number;
  last: number;
  processes: number;
  /** At even steps from the first reading to the last. */
  values: number[];
  /** The one that holds the most there, root first. */
  stack: SourcePlace[];
}

/** Of the selection's type if that is a level, and else of the data's first level. */
export interface LeaksReply extends Reply {
  readings: number;
  count: number;
  leaks: Leak[];
}

// ---- Outside the API

/**
 * The link for a tracing UI, as the page's query string: `?namespace=shop&service=checkout&trace_id=HEX&span_id=HEX&time=T`.
 * The page opens `service/NAME` (or all files) from five minutes before `time` to five after, narrowed to the ids given.
 */
export interface SpanLink {
  namespace?: string;
  service?: string;
  trace_id?: string;
  span_id?: string;
  /** RFC 3339, or since the epoch in seconds, milliseconds, microseconds or nanoseconds, told apart by size. */
  time?: string;
}

/** What `export --format html` puts in the page, in place of the template's `__PODPROF_DATA__`. */
export interface OfflineData {
  title: string;
  /** The filters and the time range, in words. */
  selection: string;
  zoom: string[];
  search: string;
  /** Top down, with up to 100,000 nodes. */
  tree: TreeReply;
  /** Up to 20,000 rows, by self. */
  functions: FunctionsReply;
  warnings: Summary["warnings"];
  findings: Finding[];
}
