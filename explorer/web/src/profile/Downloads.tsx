import { useMutation } from "@tanstack/react-query";
import { Download, LoaderCircle } from "lucide-react";
import { fetchExport } from "../api/client";
import { useInfo, useProfileQuery } from "../state/context";
import { Button } from "../ui/Button";
import { ErrorLine } from "../ui/Notice";
import { Popover } from "../ui/Popover";
import { saveFile } from "../ui/saveFile";

const PURPOSES = new Map([
  ["pprof", "For go tool pprof and podprof"],
  ["html", "An explorer in one file, for offline use"],
  ["svg", "A picture of the flame graph"],
  ["folded", "A line of text for each stack"],
  ["speedscope", "For speedscope"],
  ["trace", "A timeline, for Perfetto"],
  ["otlp", "OpenTelemetry profiles"],
]);

export function Downloads() {
  return (
    <Popover name="Download" button={{ icon: Download, kind: "quiet", children: "Download" }}>
      {(close) => <Formats onDone={close} />}
    </Popover>
  );
}

function Formats({ onDone }: { onDone: () => void }) {
  const query = useProfileQuery();
  const download = useMutation({
    mutationFn: async (format: string) => saveFile(await fetchExport({ ...query, format })),
    onSuccess: onDone,
  });
  return (
    <div className="menu downloads">
      {useInfo().exportFormats.map((format) => (
        <Button key={format} kind="quiet" onClick={() => download.mutate(format)}>
          <strong>{format}</strong> <span className="hint grow">{PURPOSES.get(format)}</span>
          {download.isPending && download.variables === format && (
            <LoaderCircle className="spin" aria-label="Preparing" />
          )}
        </Button>
      ))}
      <ErrorLine error={download.error} />
      <p className="hint">The filters and the time range apply.</p>
    </div>
  );
}
