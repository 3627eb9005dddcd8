#include "cli/grammar.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/completion.h"
#include "cli/console.h"
#include "common/base/version.h"
#include "common/profile/profile_type.h"
#include "explorer/answers/export.h"
#include "explorer/query/suggest.h"

namespace podprof::cli {
namespace {

constexpr const char* kSources =
    "session/NAME[@RUN], service/NAME, a folder, s3://BUCKET/PREFIX, - or a file:\n"
    "pprof, folded stacks, JFR, .cpuprofile, speedscope JSON or the output of perf script";
constexpr size_t kHelpColumn = 32;

std::string refuse_format_as_file(const std::string& path) {
  const Words formats{"json", "yaml", "text", "wide", "name", "markdown"};
  if (std::ranges::count(formats, path) == 0) return {};
  return fmt::format("it names a file to write: for the format use --output {0}, or for such a file ./{0}",
                     path);
}

class GrammarWriter {
 public:
  explicit GrammarWriter(Grammar& grammar)
      : options_(grammar.options),
        app_(grammar.app),
        commands_(grammar.commands),
        choices_(grammar.choices) {}

  void write() {
    app_.get_formatter()->column_width(kHelpColumn);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.set_version_flag("--version", "podprof " + std::string(version()));
    app_.require_subcommand(0, 1);
    app_.option_defaults()->take_last();
    add_cluster_flags(app_);
    add_explorer_flags(app_);
    set_examples(app_,
                 "podprof run deploy/checkout -n shop\n"
                 "podprof explain session/checkout -n shop\n"
                 "podprof export session/checkout -n shop -o flame.svg\n"
                 "podprof COMMAND --help");
    add_run();
    add_cluster_commands();
    add_explain();
    add_views();
    add_tree_flags(add_function_view("callers", "Show who calls a function, and the threads that ran it",
                                     callers_command));
    add_tree_flags(
        add_function_view("callees", "Show what a function calls, merged over its callers", callees_command));
    add_source_flags(add_function_view("source", "Show what each line of a function costs", source_command));
    add_export();
    add_diff();
    add_explorer();
    add_mcp();
    add_offline_commands();
  }

 private:
  static void set_examples(CLI::App& command, const std::string& lines) {
    command.footer("Examples:" + absl::StrReplaceAll("\n" + lines, {{"\npodprof", "\n  " + program_name()}}));
  }

  CLI::App& add_command(const char* name, const char* summary, Command function,
                        const std::string& examples) {
    CLI::App& command = *app_.add_subcommand(name, summary)->group("Commands");
    set_examples(command, examples);
    commands_[&command] = function;
    return command;
  }

  template <typename T>
  static CLI::Option* add(CLI::App& command, const std::string& flag, T& value, const char* shape,
                          const std::string& help) {
    return command.add_option(flag, value, help)->option_text(shape);
  }

  // Each use takes one value, so that the flag never swallows a SOURCE.
  static CLI::Option* add_list(CLI::App& command, const char* flag, Words& values, const char* shape,
                               const std::string& help) {
    return add(command, flag, values, shape, help)->allow_extra_args(false)->take_all();
  }

  CLI::Option* add_choice(CLI::App& command, const char* flag, std::string& value, const Words& choices,
                          const std::string& help) {
    CLI::Option* option = command.add_option(flag, value, help)->check([choices](const std::string& given) {
      return std::ranges::count(choices, given) > 0 ? ""
                                                    : query::unknown_name("value", given, choices).describe();
    });
    choices_[option] = choices;
    return option->option_text("WORD");
  }

  void add_arguments(CLI::App& command, const char* name, const std::string& help) {
    command.add_option(name, options_.arguments, help)->option_text(" ")->take_all();
  }

  void add_cluster_flags(CLI::App& command) {
    ClusterOptions& cluster = options_.cluster;
    add(command, "-n,--namespace", cluster.ns, "NAME", "The namespace; by default the context's")
        ->group("Cluster");
    command.add_flag("-A,--all-namespaces", cluster.all_namespaces, "Look in every namespace")
        ->group("Cluster");
    add(command, "--context", cluster.context, "NAME", "The kubeconfig's context")->group("Cluster");
    add(command, "--kubeconfig", cluster.kubeconfig, "FILE", "In place of $KUBECONFIG or ~/.kube/config")
        ->group("Cluster");
  }

  void add_explorer_flags(CLI::App& command) {
    add(command, "--explorer-url", options_.cluster.explorer_url, "URL",
        "Read results through the shared explorer")
        ->group("Cluster");
    add(command, "--token", options_.cluster.token, "TOKEN",
        "For the explorer; by default $PODPROF_TOKEN or the kubeconfig's")
        ->group("Cluster");
  }

  void add_file_flag(CLI::App& command, const char* help = "Write the result to a file") {
    add(command, "-o", options_.output_file, "FILE", help)->check(refuse_format_as_file);
  }

  void add_output_flags(CLI::App& command) {
    add_choice(command, "--output", options_.output, {"text", "json"}, "text (the default) or json");
    add_file_flag(command);
  }

  void add_limit(CLI::App& command, const char* help = "Rows to show: 20 as text, all as JSON; 0 for all") {
    add(command, "--limit", options_.limit, "N", help)->check(CLI::Range(0, INT32_MAX));
  }

  // Tracing tools may show an id in capitals, or without its leading zeros.
  CLI::Option* add_id_filter(CLI::App& command, const char* flag, const char* key, size_t digits,
                             const char* help) {
    const auto add_condition = [&query = options_.query, key, digits](const std::string& id) {
      query.span_conditions.push_back(fmt::format("{}={:0>{}}", key, absl::AsciiStrToLower(id), digits));
    };
    return command.add_option_function<std::string>(flag, add_condition, help)
        ->option_text("HEX")
        ->check([digits](const std::string& id) {
          const bool valid =
              !id.empty() && id.size() <= digits && std::ranges::all_of(id, absl::ascii_isxdigit);
          return valid ? "" : fmt::format("give up to {} hexadecimal digits", digits);
        });
  }

  void add_filter_flags(CLI::App& command) {
    QueryOptions& query = options_.query;
    query::FilterTexts& filters = query.filters;
    for (CLI::Option* option : {
             add_list(command, "--where", filters.where, "CONDITION",
                      "KEY=V, KEY!=V, KEY=~REGEX, KEY!~REGEX, 'KEY in (A,B)', KEY or '!KEY'"),
             command.add_flag_callback(
                 "--linked-to-spans", [&query] { query.span_conditions.emplace_back("span_id"); },
                 "Only samples taken within a span"),
             add_id_filter(command, "--trace-id", "trace_id", 32, "Only the samples of this trace"),
             add_id_filter(command, "--span-id", "span_id", 16, "Only the samples of this span"),
             add_list(command, "--keep-stack", filters.keep_stack, "PATTERN",
                      "Keep stacks with such a frame. PATTERN is a REGEX in the function's name, or\n"
                      "a CONDITION on function, system_name, binary, build_id, file, type, class,\n"
                      "line, column or address; join conditions with ' && '"),
             add_list(command, "--drop-stack", filters.drop_stack, "PATTERN",
                      "Drop stacks with such a frame"),
             add_list(command, "--keep-frame", filters.keep_frame, "PATTERN", "Show only such frames"),
             add_list(command, "--drop-frame", filters.drop_frame, "PATTERN",
                      "Hide such frames, and keep their stacks"),
             add_list(command, "--preset", query.presets, "NAME,...",
                      "Presets by name or YAML file; `presets` lists them")
                 ->delimiter(','),
             add_list(command, "--group-by", query.group_by, "KEY,...",
                      "Attributes, and one of function, line, file and binary")
                 ->delimiter(','),
             add(command, "--from", query.from, "TIME", "RFC 3339, now-15m, start+30s or end-30s"),
             add(command, "--to", query.to, "TIME", "The same, for the end of the range"),
         }) {
      option->group("Filters");
    }
  }

  CLI::App& add_reader(const char* name, const char* summary, Command function, const std::string& examples) {
    CLI::App& command = add_command(name, summary, function, examples);
    choices_[add(command, "--type", options_.query.type, "TYPE",
                 "One of " + profile::listed_profile_types() + "; or any pprof sample type")] =
        profile::profile_type_names();
    add_filter_flags(command);
    add(command, "--firing", options_.firing, "N|last",
        "Only the pod and the time of a flight recorder's firing")
        ->group("Filters");
    add_cluster_flags(command);
    add_explorer_flags(command);
    return command;
  }

  CLI::App& add_view(const char* name, const char* summary, Command function, const std::string& examples) {
    CLI::App& command = add_reader(name, summary, function, examples);
    add_arguments(command, "SOURCE", kSources);
    add_output_flags(command);
    return command;
  }

  void add_table_flags(CLI::App& command) {
    add_limit(command);
    add_choice(command, "--sort", options_.sort, {"self", "total"}, "self (the default) or total");
    add_charge(command);
  }

  void add_charge(CLI::App& command) {
    add_choice(command, "--charge", options_.charge, {"caller", "leaf"},
               "Whose self a wait or an allocation is: its caller's as text, the leaf's as JSON");
  }

  void add_tree_flags(CLI::App& command) {
    add(command, "--min-share", options_.min_share, "PERCENT",
        "Leave out smaller calls: 0.5 as text, 0 as JSON")
        ->check(CLI::Range(0.0, 100.0));
    add(command, "--depth", options_.depth, "N", "Leave out deeper calls")->check(CLI::Range(0, INT32_MAX));
  }

  void add_run() {
    CLI::App& run = add_command(
        "run", "Profile a workload or pods, and show what is wrong and what is hottest", run_command,
        "podprof run deploy/checkout -n shop\n"
        "podprof run -l app=web --type cpu,off-cpu --duration 30s -o web.pb.gz\n"
        "podprof run pod/web-0 --duration continuous -o flame.svg    # until Ctrl-C\n"
        "podprof run sts/db --dry-run > session.yaml");
    CaptureOptions& capture = options_.capture;
    add(run, "TARGET", capture.target, " ", "KIND/NAME: deploy, sts, ds, rs, job, cronjob, pod or node");
    add(run, "-l,--selector", capture.selector, "LABELS", "Pods by label, as kubectl takes it");
    add(run, "-f,--filename", capture.file, "FILE", "Start from a saved ProfileSession; flags override it");
    choices_[add_list(run, "--type", capture.types, "TYPE,...",
                      profile::listed_profile_types() + "; cpu by default")
                 ->delimiter(',')] = profile::profile_type_names();
    add(run, "-d,--duration", capture.duration, "TIME", "1s to 24h, or continuous; 1m by default");
    add(run, "--frequency", capture.frequency, "HZ", "Samples a second on each CPU; 50 by default");
    add_list(run, "-c,--container", capture.containers, "NAME,...", "Only these containers")->delimiter(',');
    add_list(run, "--process", capture.processes, "NAME|PID,...", "Only these processes")->delimiter(',');
    add(run, "--max-pods", capture.max_pods, "N", "At most so many pods");
    add(run, "--name", capture.name, "NAME", "The session's name; by default made from the target's");
    add(run, "--store", capture.store, "NAME", "Where results are kept; by default the chart's defaultStore");
    add(run, "--start-deadline", capture.start_deadline, "TIME",
        "How long to wait for a first target; 5m by default");
    add(run, "--ttl", capture.ttl, "TIME",
        "Delete the session and its results so long after it ends; 24h by default");
    run.add_flag("--wait", options_.wait, "Wait for a TARGET that does not exist yet, such as a Job");
    run.add_flag("--strict", options_.strict, "Exit with 1 if the run has only partly succeeded");
    run.add_flag("--dry-run", capture.dry_run, "Print the session's YAML, and create nothing");
    add_choice(run, "--output", options_.output, {"text", "json"}, "text (the default) or json");
    add_file_flag(run, "Also save the result: as pprof, or as the name says (.svg, .folded)");
    add_table_flags(run);
    add_filter_flags(run);
    add_cluster_flags(run);
    add_explorer_flags(run);
  }

  void add_cluster_commands() {
    CLI::App& list = add_command("list", "List sessions", list_command, "podprof list -A --from now-2h");
    add(list, "--from", options_.query.from, "TIME",
        "Only sessions that ran since then: RFC 3339, or now-2h");
    add(list, "--to", options_.query.to, "TIME", "Only sessions that began before then");
    CLI::App& targets = add_command("targets", "List what can be profiled", targets_command,
                                    "podprof targets -n shop\npodprof targets deploy/checkout --processes");
    add(targets, "TARGET", options_.capture.target, " ", "Only this KIND/NAME");
    add(targets, "-l,--selector", options_.capture.selector, "LABELS", "Only pods with these labels");
    targets.add_flag("--processes", options_.processes,
                     "Look inside the containers, with a session of two seconds");
    CLI::App& doctor = add_command("doctor", "Check the cluster, and what works on each node", doctor_command,
                                   "podprof doctor\npodprof doctor -l pool=batch --output json");
    add(doctor, "-l,--selector", options_.capture.selector, "LABELS", "Only nodes with these labels");
    doctor.add_flag("--no-capture", options_.no_capture, "Only read the cluster: start no trial capture");
    CLI::App& purge = add_command("purge", "Remove what an uninstall leaves in the cluster", purge_command,
                                  "podprof purge          # lists it\npodprof purge --yes");
    purge.add_flag("--yes", options_.confirmed, "Delete it: every session, and every result in a ConfigMap");
    add_cluster_flags(purge);
    CLI::App& fire = add_command("fire", "Have a flight recorder store the minutes before now", fire_command,
                                 "podprof fire session/checkout -n shop --note 'slow checkouts'");
    add_arguments(fire, "SESSION", "session/NAME");
    add(fire, "--pod", options_.pod, "NAME", "Only for this pod's node");
    add(fire, "--note", options_.note, "TEXT", "Why, as the firing's value");
    for (CLI::App* command : {&list, &targets, &doctor, &fire}) {
      add_output_flags(*command);
      add_cluster_flags(*command);
    }
  }

  void add_explain() {
    CLI::App& explain = add_reader("explain", "Say what is wrong, and what to do about it", explain_command,
                                   "podprof explain session/checkout\n"
                                   "podprof explain session/checkout --firing last --output markdown\n"
                                   "podprof explain after.pb.gz --baseline before.pb.gz");
    add_arguments(explain, "SOURCE", kSources);
    add(explain, "--baseline", options_.baseline, "SOURCE", "Also say what has grown since this one");
    add_list(explain, "--rules", options_.rule_files, "FILE", "More rules, as YAML; also $PODPROF_RULES");
    add_choice(explain, "--output", options_.output, {"text", "json", "markdown"},
               "text (the default), json or markdown");
    add_file_flag(explain);
  }

  void add_mcp() {
    CLI::App& mcp = add_command("mcp", "Serve a coding assistant by the Model Context Protocol", mcp_command,
                                "podprof mcp -n shop --allow-capture");
    mcp.add_flag("--allow-capture", options_.allow_capture, "Let it start sessions of up to five minutes");
    add_cluster_flags(mcp);
    add_explorer_flags(mcp);
  }

  void add_views() {
    add_table_flags(add_view("top", "Show the hottest functions", top_command,
                             "podprof top session/checkout --where 'k8s.pod.name=~web-.*'\n"
                             "podprof top cpu.pb.gz --preset hide-kernel,hide-libc --group-by line\n"
                             "podprof top heap.pprof --type inuse_space --output json"));
    CLI::App& tree = add_view("tree", "Show the call tree", tree_command,
                              "podprof tree session/checkout --keep-frame class=own\n"
                              "podprof tree cpu.pb.gz --bottom-up --group-by thread.name");
    tree.add_flag("--bottom-up", options_.bottom_up, "Begin at the functions that were running");
    add_tree_flags(tree);
    add_limit(add_view("threads", "Show time on and off the CPU for each thread and thread group",
                       threads_command, "podprof threads session/checkout --keep-stack pthread_mutex_lock"),
              "Threads to show in each group: 5 as text, all as JSON; 0 for all");
    add(add_view("series", "Show totals over time", series_command,
                 "podprof series session/checkout --group-by k8s.pod.name --step 5s"),
        "--step", options_.step, "TIME", "The length of each step; by default one that gives up to 60");
    add_limit(add_view("wakers", "Show who ended the threads' waits", wakers_command,
                       "podprof wakers session/db --keep-stack ProcSleep"));
    add_limit(add_view(
        "leaks", "Show where live memory or goroutines keep rising", leaks_command,
        "podprof leaks session/checkout\n"
        "podprof leaks service/checkout --from now-6h --type goroutines --group-by task.started_by"));
  }

  void add_source_flags(CLI::App& command) {
    add_list(command, "--source-root", options_.source_roots, "FOLDER",
             "A checkout to read source files from; by default the current folder");
    add_list(command, "--source-url", options_.source_urls, "[PREFIX=]URL",
             "Link lines to a URL with {path}, {line} and {version}; also $PODPROF_SOURCE_URL");
  }

  CLI::App& add_function_view(const char* name, const char* summary, Command function) {
    CLI::App& command =
        add_reader(name, summary, function, fmt::format("podprof {} malloc session/checkout", name));
    add_arguments(
        command, "ARGUMENT",
        std::string("A function's name, or a part that only it has, and then sources:\n") + kSources);
    add(command, "--function", options_.function, "NAME", "The function, in place of the first argument");
    add_output_flags(command);
    return command;
  }

  void add_export() {
    CLI::App& command =
        add_reader("export", "Write a flame graph, or a file for another tool", export_command,
                   "podprof export session/checkout -o flame.svg\n"
                   "podprof export session/checkout --type cpu -o default.pgo\n"
                   "podprof export results/ --format speedscope -o checkout.json");
    add_arguments(command, "SOURCE", kSources);
    add_choice(command, "--format", options_.format, answers::export_formats(),
               absl::StrJoin(answers::export_formats(), ", ") + "; by default as -o's name says");
    add_file_flag(command);
  }

  void add_diff() {
    CLI::App& diff =
        add_reader("diff", "Compare the functions' shares in two selections", diff_command,
                   "podprof diff session/checkout@1 session/checkout@2\n"
                   "podprof diff main.pb.gz branch.pb.gz --fail-on-increase 5 --output markdown\n"
                   "podprof diff session/web --base-where service.version=1 --where service.version=2");
    add_arguments(diff, "SOURCE", std::string("BASE and NEW, or one that flags split:\n") + kSources);
    add(diff, "--fail-on-increase", options_.fail_on_increase, "POINTS",
        "Exit with status 3 if a share grew by more, and beyond sampling noise")
        ->check([](const std::string& text) {
          double points = -1;
          return CLI::detail::lexical_cast(text, points) && points >= 0 && points <= 100
                     ? ""
                     : "give points of share from 0 to 100, such as 5";
        });
    add_list(diff, "--base-where", options_.base_where, "CONDITION", "For the base, in place of --where");
    add(diff, "--base-from", options_.base_from, "TIME", "For the base, in place of --from and --to");
    add(diff, "--base-to", options_.base_to, "TIME", "The same, for the end of its range");
    add_choice(diff, "--output", options_.output, {"text", "json", "markdown"},
               "text (the default), json or markdown");
    add_file_flag(diff);
    add_limit(diff);
    add_choice(diff, "--sort", options_.sort, {"growth", "self", "total", "name"},
               "growth (the default as text), self (as JSON), total or name");
    add_charge(diff);
  }

  void add_explorer() {
    CLI::App& view = add_command("view", "Open the explorer in a browser, on files or on the cluster",
                                 view_command, "podprof view -n shop\npodprof view before.pb.gz after.pb.gz");
    add_arguments(view, "SOURCE",
                  std::string("With none, the cluster's sessions. Else any of:\n") + kSources);
    add(view, "--listen", options_.listen, "HOST:PORT",
        "A loopback address; by default 127.0.0.1 and any free port");
    view.add_flag("--no-browser", options_.no_browser, "Only print the address");
    add_source_flags(view);
    add_cluster_flags(view);
    add_explorer_flags(view);

    CLI::App& serve = add_command("serve", "Run the shared explorer; the Helm chart does this", serve_command,
                                  "podprof serve --config /etc/podprof/config.json --port 8080");
    ServeOptions& settings = options_.serve;
    add(serve, "--config", settings.config_file, "FILE", "The configuration that the chart renders")
        ->required();
    add(serve, "--identity", settings.identity, "NAME", "This replica's name in its certificate");
    add(serve, "--port", settings.service.port, "PORT", "Serve /healthz, /readyz and /metrics here");
    add(serve, "--log-format", settings.service.log_format, "WORD", "json or text");
    add(serve, "--log-level", settings.service.log_level, "WORD", "debug, info, warn or error");
  }

  void add_offline_commands() {
    add_arguments(add_command("validate", "Check ProfileSession and ProfileSchedule YAML, with no cluster",
                              validate_command, "podprof validate session.yaml\npodprof validate deploy/"),
                  "FILE", "Files, folders or -");
    add_command("presets", "List the presets", presets_command, "podprof presets");
    CLI::App& completion = add_command(
        "completion", "Print a script that completes commands and flags",
        [](const Options& options) { return deliver(options, completion_script(options.format)); },
        "podprof completion bash > ~/.local/share/bash-completion/completions/podprof");
    add_choice(completion, "SHELL", options_.format, {"bash", "zsh", "fish"}, "bash, zsh or fish")
        ->required();
  }

  Options& options_;
  CLI::App& app_;
  decltype(Grammar::commands)& commands_;
  decltype(Grammar::choices)& choices_;
};

}  // namespace

Grammar::Grammar() : app("Profiles Kubernetes pods, and reads the results.", program_name()) {
  GrammarWriter(*this).write();
}

}  // namespace podprof::cli
