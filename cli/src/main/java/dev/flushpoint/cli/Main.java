package dev.flushpoint.cli;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.flushpoint.api.Text;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.command.AbortCommand;
import dev.flushpoint.cli.command.AuditCommand;
import dev.flushpoint.cli.command.BundleCommand;
import dev.flushpoint.cli.command.CensusCommand;
import dev.flushpoint.cli.command.CompareCommand;
import dev.flushpoint.cli.command.DiagnoseCommand;
import dev.flushpoint.cli.command.DoctorCommand;
import dev.flushpoint.cli.command.ExperimentFlagsCommand;
import dev.flushpoint.cli.command.HistoryCommand;
import dev.flushpoint.cli.command.NodesCommand;
import dev.flushpoint.cli.command.RepairCommand;
import dev.flushpoint.cli.command.ReportCommand;
import dev.flushpoint.cli.command.RunCommand;
import dev.flushpoint.cli.connection.ConnectionFlags;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.logging.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The entry point of {@code kubectl flushpoint}. It inherits the flags that every subcommand takes. */
@Command(
        name = "kubectl flushpoint",
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Main.Release.class,
        description = "Break, watch and diagnose Kubernetes' Service data plane.",
        footer =
                "%nExit codes: 0 Passed, Planned or healthy; 1 Failed or broken; 2 a usage error; 3 any other outcome.")
public final class Main extends ConnectionFlags {

    public static void main(String[] arguments) {
        int code;
        try {
            code = run(arguments);
        } catch (RuntimeException | Error e) {
            // The JVM would exit with 1, which a pipeline reads as Failed.
            code = fail(CliException.of(e), arguments);
        }
        System.out.flush();
        // System.exit would wait for the shutdown hook that holds the process open after Ctrl-C.
        Runtime.getRuntime().halt(code);
    }

    private static int run(String... arguments) {
        System.setProperty("slf4j.internal.verbosity", "ERROR");
        System.setProperty("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
        LogManager.getLogManager().reset();
        CommandLine line = new CommandLine(new Main());
        subcommandsFor(arguments).forEach(line::addSubcommand);
        line.setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((wrong, _) -> fail(usage(wrong), arguments))
                .setExecutionExceptionHandler((cause, _, _) -> fail(CliException.of(cause), arguments));
        return arguments.length > 0 && arguments[0].equals("__complete")
                ? complete(line, Arrays.copyOfRange(arguments, 1, arguments.length))
                : line.execute(arguments);
    }

    /** Only the subcommand that the first word names, since picocli is slow to read each one's flags. Otherwise all. */
    private static List<Class<?>> subcommandsFor(String[] arguments) {
        List<Class<?>> all = subcommands();
        List<Class<?>> named = all.stream()
                .filter(type -> arguments.length > 0
                        && type.getAnnotation(Command.class).name().equals(arguments[0]))
                .toList();
        return named.isEmpty() ? all : named;
    }

    /** In the order of the help text. */
    private static List<Class<?>> subcommands() {
        List<Class<?>> all = new ArrayList<>(List.of(AuditCommand.class, DiagnoseCommand.class, RunCommand.class));
        ServiceLoader.load(ExperimentFlagsCommand.class).stream()
                .map(ServiceLoader.Provider::type)
                .sorted(Comparator.comparing(Class::getSimpleName))
                .forEach(all::add);
        all.addAll(List.of(
                NodesCommand.class,
                RepairCommand.class,
                CensusCommand.class,
                BundleCommand.class,
                AbortCommand.class,
                ReportCommand.class,
                HistoryCommand.class,
                CompareCommand.class,
                DoctorCommand.class));
        return all;
    }

    private static CliException usage(CommandLine.ParameterException wrong) {
        String command = wrong.getCommandLine().getCommandSpec().qualifiedName();
        String cause = String.valueOf(wrong.getMessage()).replaceFirst("^Error: ", "");
        return CliException.usage(cause + ". See '" + command + " --help'.");
    }

    /** With -o json, the error is also printed as the Status that the API server would send. */
    private static int fail(CliException problem, String[] arguments) {
        if (String.join(" ", arguments).matches("(?is)(.* )?(-o|--output)[ =]?json( .*)?")) {
            System.out.println(JsonNodeFactory.instance
                    .objectNode()
                    .put("apiVersion", "v1")
                    .put("kind", "Status")
                    .put("status", "Failure")
                    .put("reason", problem.exit() == ExitCode.USAGE ? "Usage" : "Error")
                    .put("message", problem.getMessage())
                    .toPrettyString());
        }
        System.err.println("error: " + Text.printable(String.valueOf(problem.getMessage())));
        return problem.exit().code();
    }

    /** Prints completions in kubectl's plugin format: one candidate per line, then whether to offer files. */
    private static int complete(CommandLine line, String[] words) {
        String last = words.length > 0 ? words[words.length - 1] : "";
        String previous = words.length > 1 ? words[words.length - 2] : "";
        CommandLine command = words.length > 1 ? line.getSubcommands().getOrDefault(words[0], line) : line;
        CommandLine.Model.CommandSpec spec = command.getCommandSpec();
        CommandLine.Model.OptionSpec option = previous.startsWith("-") ? spec.findOption(previous) : null;
        List<String> candidates = new ArrayList<>();
        if (option != null && option.arity().min() > 0) {
            Optional.ofNullable(option.completionCandidates()).ifPresent(values -> values.forEach(candidates::add));
            candidates.addAll(LiveNames.of(option.paramLabel(), words));
        } else {
            spec.positionalParameters().stream()
                    .limit(last.startsWith("-") ? 0 : 1)
                    .forEach(parameter -> candidates.addAll(LiveNames.of(parameter.paramLabel(), words)));
            Map<String, ?> byName = last.startsWith("-") ? spec.optionsMap() : spec.subcommands();
            candidates.addAll(byName.keySet());
        }
        candidates.stream().filter(candidate -> candidate.startsWith(last)).forEach(System.out::println);
        System.out.println(option != null && option.type() == Path.class ? ":0" : ":4");
        return 0;
    }

    static final class Release implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"kubectl flushpoint " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
