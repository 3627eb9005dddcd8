import { ChevronDown, Clock } from "lucide-react";
import { useState } from "react";
import { absoluteTime, describeRange, isoTime, localInputValue } from "../format/time";
import { Button } from "../ui/Button";
import { Popover } from "../ui/Popover";

const RECENT = ["now-15m", "now-1h", "now-6h", "now-24h", "now-72h", "now-168h"];

export interface Period {
  since: string;
  until: string;
}

interface Props extends Period {
  /** What no limits mean here, if they are allowed. */
  unlimited?: string;
  onChange: (period: Period) => void;
}

export function PeriodPicker({ since, until, unlimited, onChange }: Props) {
  const children = (
    <>
      {since || until ? describeRange(since, until) : unlimited}
      <ChevronDown aria-hidden />
    </>
  );
  return (
    <Popover name="Period" button={{ icon: Clock, children, title: "Period" }}>
      {(close) => {
        const choose = (period: Period) => {
          close();
          onChange(period);
        };
        return (
          <div className="period">
            <div className="menu">
              {(unlimited ? ["", ...RECENT] : RECENT).map((start) => (
                <Button
                  key={start}
                  kind="quiet"
                  aria-pressed={start === since && until === ""}
                  onClick={() => choose({ since: start, until: "" })}
                >
                  {start ? describeRange(start, "") : unlimited}
                </Button>
              ))}
            </div>
            <ExactPeriod since={since} until={until} onChange={choose} />
          </div>
        );
      }}
    </Popover>
  );
}

function ExactPeriod({ since, until, onChange }: Props) {
  const [from, setFrom] = useState(localInputValue(absoluteTime(since)));
  const [to, setTo] = useState(localInputValue(absoluteTime(until)));
  const iso = (local: string) => local && isoTime(Date.parse(local));
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onChange({ since: iso(from), until: iso(to) });
      }}
    >
      <label className="field">
        From
        <input type="datetime-local" step={1} required value={from} onChange={(event) => setFrom(event.target.value)} />
      </label>
      <label className="field">
        To
        <input type="datetime-local" step={1} min={from} value={to} onChange={(event) => setTo(event.target.value)} />
      </label>
      <Button type="submit" kind="primary">
        Apply
      </Button>
    </form>
  );
}
