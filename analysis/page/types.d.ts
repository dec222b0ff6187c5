// What src/report/page embeds in the page. The strings of digits are read with DigitReader.

interface Place { guid: string | null; name: string; port?: number | null; host?: string; device?: string; address?: string }
interface Finding {
  kind: string;
  severity: "fault" | "warning" | "note";
  message: string;
  detail?: string | null;
  advice?: string | null;
  evidence: Record<string, string | number | null>;
  where: Place[];
  alternatives: Place[][];
}
/** The part of report.json that the page shows. */
interface ReportJson { verdict: "pass" | "fail" | "incomplete"; findings: Finding[]; missed: string[]; scope: string | null;
  checked_bytes?: number; unfair_results?: number }

interface Port {
  name: string; host: string; guid: string | null; nodeGuid: string | null; lid: number; state: string;
  link: string; gbps: number; mtu: number; firmware: string; rail: number;
  /** Where it is in the fabric, if that is known. */
  node?: number; number?: number;
}
/** What the pairs of a run have in common. */
interface Kind {
  grade: number; valued: boolean; retest: boolean; unfair: boolean; skipped: boolean; failure: string;
  expected: number; sent: number; answered: number;
}
interface MatrixData {
  test: string; size: number; isMain: boolean;
  /** Null stands for untested. */
  kinds: (Kind | null)[];
  /** Row by row: kind and length. Absent when there would be too many. */
  runs?: string;
  /** One for each pair of a valued kind. */
  values?: string;
  /** Latency only: the fastest round trip of each of those, by which it is graded. */
  fastest?: string;
  /** For each with measurements: how many to skip, a count for each grade, least, mean and most. */
  groupPairs: string;
}
interface SweepPoint { size: number; failed: number; least: number; median: number; most: number }
interface PageData {
  run: {
    version: string; started: string; seconds: number; sendsTraffic: boolean; transport: string;
    gpuMemory: boolean;
    quick: boolean; bidirectional: boolean; thresholdPercent: number; pairsPlanned: number;
    roundsPlanned: number; routing: string; judgedByPeers: boolean; leastLossRate: number;
    bisectionGbps: number; bisectionExpectedGbps: number; isFatTree: boolean; leaves: number;
    roots: number; oversubscription: number; hasRoutes: boolean; unroutedPairs: number;
  };
  coverage: { meaning: string; directions: number; tested: boolean }[];
  /** In the order of the heatmaps, which show the first testedPorts. */
  ports: Port[];
  testedPorts: number;
  /** Ranges of ports: one for each switch, unless there are too many or none is known. */
  groups: { start: number; end: number }[];
  /** Level 0 is an adapter. */
  nodes: { name: string; guid: string | null; level: number }[];
  /** For each end of each: node, port number, lanes, speed, coverage and best rate. */
  cables: string;
  speedNames: string[];
  /** For each switch: node, how far back its model is, then copied, repeated and port by turns. */
  routes?: string;
  matrices: MatrixData[];
  sweeps: Record<string, SweepPoint[]>;
}

// What the page builds.

/** One direction of a cable, named by the port that sends. */
interface Link { node: number; number: number; rate: string; coverage: number; gbps: number; back: Link }
/** Cables that should join two nodes, and do not. */
interface Gap { from: number; fromPort?: number | null; to: number; toPort?: number | null; cables: number }
/** The focus is brought into view and labelled first. By default it is every node that is marked. */
interface Marks { links: Set<Link>; nodes: Set<number>; gaps: Gap[]; focus?: number[]; undirected?: boolean }
/** A host with its ports and HCAs, or a switch. */
interface Subject { name: string; ports: number[]; nodes: number[] }
interface Cell { grade: number; value: number; fastest: number; kind: Kind | null }
type Paint = (start: number, end: number, grade: number, value: number) => void;
/** A square of cells that a Heatmap can show. */
interface Grid {
  size: number;
  /** Where the outlines go, with the text for what follows each. */
  sections: { start: number; end: number; label: string }[];
  label(index: number): string;
  matches(index: number, query: string): boolean;
  paintRow(row: number, from: number, to: number, paint: Paint): void;
  describe(row: number, column: number): string[];
  /** What to print in a cell that has room. */
  caption(row: number, column: number): string;
  /** From 0 to 1: how much of a bad cell is bad. */
  badShare(row: number, column: number): number;
}
