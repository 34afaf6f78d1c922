package dev.flushpoint.cli.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.ExitCode;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class ExperimentFlagsCommandTest {
    private static final String COMMON =
            " a --service web --probe-interval 5ms --baseline 1s --abort-if-down db --ttl-after-finished 1h --accept-restarts";

    private static Stream<ExperimentFlagsCommand> commands() {
        return ServiceLoader.load(ExperimentFlagsCommand.class).stream().map(ServiceLoader.Provider::get);
    }

    private static CommandLine verb(String name) {
        return commands()
                .map(CommandLine::new)
                .filter(line -> line.getCommandName().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static JsonNode spec(String... words) {
        CommandLine line = verb(words[0]);
        line.parseArgs(Arrays.copyOfRange(words, 1, words.length));
        ExperimentFlagsCommand command = line.getCommand();
        return command.manifests("team").getFirst().get("spec");
    }

    private static JsonNode yaml(String text) {
        return new KubernetesSerialization()
                .unmarshal("spec: " + text, JsonNode.class)
                .get("spec");
    }

    @Test
    void everyKindHasAVerb() {
        assertThat(commands().<Object>map(ExperimentFlagsCommand::kind))
                .containsExactlyInAnyOrderElementsOf(Kinds.EXPERIMENTS);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "flush --witness b --recover-within 1s --max-outage 2s --trials 2 --test-repair --accept-healed-by ServiceChange",
                "pressure --witness b --fill-percent 5 --duration 1s --ramp 1s --max-failed-percent 1",
                "pressure --witness b --add-entries 5 --duration 1s --ramp 1s --max-failed-percent 1",
                "outage --witness b --duration 5s",
                "rollout --observe-for 1m",
                "churn --services 2 --changes-per-second 1 --duration 1s --propagate-within 1s"
            })
    void everyFieldOfASpecHasAFlag(String line) {
        String[] words = (line + COMMON).split(" ");
        ExperimentFlagsCommand command = verb(words[0]).getCommand();
        ParameterizedType experiment = (ParameterizedType) command.kind().getGenericSuperclass();
        Class<?> specType = (Class<?>) experiment.getActualTypeArguments()[0];
        List<String> fields = Stream.of(specType.getRecordComponents())
                .map(RecordComponent::getName)
                .filter(field -> !field.equals("abort") && (!field.equals("witness") || line.contains("--witness")))
                // A spec has one of these two.
                .filter(field -> !field.equals(line.contains("--add-entries") ? "fillPercent" : "addEntries"))
                .toList();

        assertThat(spec(words).fieldNames()).toIterable().containsExactlyInAnyOrderElementsOf(fields);
    }

    @Test
    void aFlagThatIsNotGivenLeavesItsFieldOut() {
        assertThat(spec("flush", "a", "b")).isEqualTo(yaml("{nodes: {names: [a, b]}, flush: Rules, dryRun: false}"));
    }

    @Test
    void theProbesTheWitnessAndTheGuardsReachTheSpec() {
        String line = "outage a --service shop/web:http --probe-interval 5ms --probe-timeout 1s --http-path /healthz"
                + " --witness b --abort-if-down payments --abort-if-down shop/db:5432=5s";

        assertThat(spec(line.split(" "))).isEqualTo(yaml("""
            {nodes: {names: [a]}, action: Pause, dryRun: false, witness: b,
             service: {namespace: shop, name: web, port: http},
             probes: {interval: 5ms, timeout: 1s, httpPath: /healthz},
             abortIfDown: [{namespace: team, name: payments}, {namespace: shop, name: db, port: 5432, for: 5s}]}
            """));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        pool=web                             | true
        pool==web, example.com/zone in (a,b) | true
        example.com/zone notin (a, b)        | false
        pool!=db,!gpu,example.com/zone       | true
        gpu                                  | false
        pool=db,pool=web                     | false
        node-role=                           | true
        """)
    void aSelectorMeansWhatItMeansToKubectl(String selector, boolean matches) {
        JsonNode nodes = spec("flush", "-l", selector, "--count", "3").get("nodes");
        NodeChoice choice = new ObjectMapper().convertValue(nodes, NodeChoice.class);

        assertThat(choice.count()).isEqualTo(3);
        assertThat(choice.selector().matches(Map.of("pool", "web", "example.com/zone", "a", "node-role", "")))
                .isEqualTo(matches);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        flush                               | either one NODE or more, or --selector
        flush a -l pool=web                 | either one NODE or more, or --selector
        flush a --count 2                   | --count goes with --selector
        flush -l pool=web,                  | --selector cannot use ''
        flush -l cores>4                    | --selector cannot use 'cores>4'
        flush a --service a/b/c             | is not like shop/web:80
        flush a --abort-if-down db=         | is not like shop/payments:80
        churn a --witness b                 | Give the witness as another NODE
        rollout a                           | Add --service
        rollout a --service web --witness b | Give the witness as another NODE
        """)
    void badFlagsAreAUsageErrorThatNamesTheFix(String line, String message) {
        assertThatThrownBy(() -> spec(line.split(" ")))
                .isInstanceOfSatisfying(
                        CliException.class, error -> assertThat(error.exit()).isEqualTo(ExitCode.USAGE))
                .hasMessageContaining(message);
    }
}
