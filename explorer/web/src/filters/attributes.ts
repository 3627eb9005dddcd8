import type { Option } from "../ui/options";

/** In the order that people look for them. */
const NAMES = new Map([
  ["k8s.namespace.name", "Namespace"],
  ["k8s.deployment.name", "Deployment"],
  ["k8s.pod.name", "Pod"],
  ["k8s.container.name", "Container"],
  ["deployment.environment.name", "Environment"],
  ["service.name", "Service"],
  ["service.version", "Version"],
  ["service.instance.id", "Instance"],
  ["k8s.node.name", "Node"],
  ["host.name", "Host"],
  ["process.executable.name", "Program"],
  ["process.pid", "Process"],
  ["thread.name", "Thread name"],
  ["thread.id", "Thread"],
  ["thread.state", "Thread state"],
  ["cpu.logical_number", "CPU"],
  ["trace_id", "Trace"],
  ["span_id", "Span"],
  ["source", "Source"],
]);

export const attributeName = (key: string) => NAMES.get(key) ?? key;

export function attributeOptions(attributes: string[]): Option[] {
  const known = [...NAMES].filter(([key]) => attributes.includes(key)).map(([value, hint]) => ({ value, hint }));
  const others = attributes.filter((key) => !NAMES.has(key)).toSorted();
  return [...known, ...others.map((value) => ({ value }))];
}
