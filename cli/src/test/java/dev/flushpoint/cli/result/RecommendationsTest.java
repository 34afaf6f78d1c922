package dev.flushpoint.cli.result;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Recommendation;
import dev.flushpoint.cli.Samples;
import dev.flushpoint.results.Install;
import dev.flushpoint.results.Recommendations;
import java.util.List;
import org.junit.jupiter.api.Test;

class RecommendationsTest {
    @Test
    void theProofRepeatsTheRunsServiceProbesAndGuards() {
        ObjectNode run = Samples.json("noderun-flush");
        ObjectNode spec = run.withObject("/spec").put("acceptRestarts", false);
        spec.putObject("flush").put("flush", "Rules").put("trials", 2);
        spec.putObject("service").put("namespace", "shop").put("name", "web").put("port", "http");
        spec.putObject("probes").put("interval", "20ms").put("httpPath", "/a?b");
        spec.withArray("/abortIfDown").addObject().put("namespace", "shop").put("name", "db");
        spec.withArray("/abortIfDown")
                .addObject()
                .put("namespace", "shop")
                .put("name", "pay")
                .put("port", 80)
                .put("for", "5s");
        ExperimentStatus<?> failed =
                Samples.experiment(Samples.json("ruleflushexperiment")).getStatus();

        assertThat(Recommendations.of(failed, List.of(Samples.run(run)), new Install("flushpoint", true)))
                .extracting(Recommendation::proof)
                .containsExactly("kubectl flushpoint flush worker-nftables --flush Rules --trials 2 --test-repair"
                        + " --service shop/web:http --probe-interval 20ms --http-path '/a?b'"
                        + " --abort-if-down shop/db --abort-if-down shop/pay:80=5s");
    }
}
