/** The server's messages are written to follow "podprof: ". */
export function sentence(text: string): string {
  const capitalised = /^[a-z]+[ ,']/.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return /[.!?]$|^$/.test(text) ? capitalised : `${capitalised}.`;
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const contains = (text: string, part: string) => text.toLowerCase().includes(part.trim().toLowerCase());

const MEASURES = new Map([
  ["cpu", "CPU time"],
  ["off-cpu", "Off-CPU time"],
  ["off_cpu", "Off-CPU time"],
  ["alloc", "Allocated bytes"],
  ["alloc_space", "Allocated bytes"],
  ["alloc_objects", "Allocations"],
  ["heap", "Live bytes"],
  ["inuse_space", "Live bytes"],
  ["inuse_objects", "Live objects"],
  ["goroutines", "Goroutines"],
  ["growth", "Memory taken"],
  ["task-waits", "Parked time"],
  ["task_wait", "Parked time"],
  ["wakers", "Waiting, by waker"],
  ["samples", "Samples"],
]);

/** What a sample type counts. */
export const measureOf = (type: string) => MEASURES.get(type) ?? type;

export const isOffCpu = (type: string) => type === "off-cpu" || type === "off_cpu";

export const isWait = (type: string) => isOffCpu(type) || type === "wakers";

export const isLevel = (type: string) => ["heap", "inuse_space", "inuse_objects", "goroutines"].includes(type);

export const PROFILE_TYPES = [
  { value: "cpu", label: "CPU", purpose: "Where threads compute" },
  { value: "off-cpu", label: "Off-CPU", purpose: "Where threads wait" },
  { value: "alloc", label: "Memory", purpose: "Where bytes are allocated" },
  { value: "heap", label: "Heap", purpose: "Who holds the memory that is in use" },
  { value: "goroutines", label: "Goroutines", purpose: "Where the goroutines are" },
  { value: "growth", label: "Growth", purpose: "What takes more memory from the kernel" },
  { value: "task-waits", label: "Task waits", purpose: "What goroutines, virtual threads and asyncio tasks wait for" },
  { value: "wakers", label: "Wakers", purpose: "Who ends a thread's wait" },
] as const;

export const typeLabel = (type: string) => PROFILE_TYPES.find((each) => each.value === type)?.label ?? type;
