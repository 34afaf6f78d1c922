package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.flush.FlushResult;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Runs every flush against real kube-proxy in each version and mode, and writes the table in docs/healing.md. Each run
 * is left alone for two sync periods. If it is still broken, an unrelated Service is created and given time to heal it.
 */
@Tag("ipvs")
class Matrix {
    private static final List<String> VERSIONS = List.of("1.29.4", "1.31.4", "1.33.4", "1.34.3");
    private static final Path PAGE = Lab.REPO.resolve("docs/healing.md");

    private record Setup(String version, String mode, String backend) {
        /** Recent kernels reject a rule that 1.29's nftables mode writes, so it runs on the VM's older one. */
        String node() {
            return mode.equals("ipvs") || (mode.equals("nftables") && version.startsWith("1.29."))
                    ? Lab.IPVS
                    : Lab.NFTABLES;
        }

        Duration period() {
            return Duration.ofSeconds(node().equals(Lab.IPVS) ? 8 : 2);
        }

        /** Two periods, and room for a sync. The emulated node can take up to 20s over one in IPVS mode. */
        Duration timeout() {
            return period().multipliedBy(2).plusSeconds(mode.equals("ipvs") ? 16 : 1);
        }

        @Override
        public String toString() {
            return "%s | %s".formatted(mode.equals("iptables") ? mode + "-" + backend : mode, version);
        }
    }

    private enum Observed {
        BY_ITSELF,
        AFTER_A_CHANGE,
        NOT_HEALED
    }

    private final List<String> contradictions = new ArrayList<>();

    @Test
    void noObservationContradictsItsPrediction() throws IOException {
        List<Setup> setups = new ArrayList<>();
        VERSIONS.forEach(version -> setups.add(new Setup(version, "iptables", "nft")));
        setups.add(new Setup(VERSIONS.getLast(), "iptables", "legacy"));
        Stream.of("nftables", "ipvs")
                .forEach(mode -> VERSIONS.forEach(version -> setups.add(new Setup(version, mode, "nft"))));

        Pattern wanted = Pattern.compile(System.getProperty("rows", ""));
        List<Setup> chosen = setups.stream()
                .filter(setup -> wanted.matcher(setup.toString()).find())
                .toList();
        assertThat(chosen).as("the rows like '%s'", wanted).isNotEmpty();
        for (Setup setup : chosen) {
            Lab.lab(
                            "proxy",
                            setup.node(),
                            "--proxy-version",
                            setup.version,
                            "--mode",
                            setup.mode,
                            "--backend",
                            setup.backend,
                            "--sync-period",
                            Durations.format(setup.period()))
                    .ok();
            write(
                    setup,
                    Stream.of(FlushKind.values()).map(kind -> cell(setup, kind)).collect(Collectors.joining(" | ")));
        }

        assertThat(contradictions).isEmpty();
    }

    /** Replaces the setup's row of the page's first table, or adds it at that table's end. */
    private static void write(Setup setup, String cells) throws IOException {
        String start = "| " + setup + " | ";
        List<String> lines = new ArrayList<>(Files.readAllLines(PAGE));
        int at = IntStream.range(1, lines.size())
                .filter(i -> lines.get(i).startsWith(start)
                        || (lines.get(i).isEmpty() && lines.get(i - 1).startsWith("|")))
                .findFirst()
                .orElseThrow();
        lines.removeIf(line -> line.startsWith(start));
        lines.add(at, start + cells + " |");
        Files.write(PAGE, lines);
        System.out.println(lines.get(at));
    }

    private String cell(Setup setup, FlushKind kind) {
        Flush flush = Flush.start(setup.node(), kind, Flush.LONG, "probes: {interval: 200ms}")
                .awaitInjected();
        Observed observed = observe(flush, setup);
        FlushResult result = flush.awaitComplete().nodes().getFirst();
        assertThat(flush.condition(ConditionType.Restored).status())
                .as(flush.status().summary())
                .isEqualTo(Condition.Status.True);
        Lab.kubectl("delete", "rfe", flush.name()).ok();
        Lab.kubectl("-n", Lab.NAMESPACE, "delete", "service", "unrelated", "--ignore-not-found")
                .ok();

        Prediction prediction = result.prediction();
        boolean agrees = switch (prediction.heals()) {
            case WithinSyncPeriod ->
                observed == Observed.BY_ITSELF
                        && Set.of(RecoveryTrigger.Canary, RecoveryTrigger.PeriodicSync)
                                .contains(result.recoveryTrigger());
            case AtNextChange ->
                observed == Observed.AFTER_A_CHANGE && result.recoveryTrigger() == RecoveryTrigger.ServiceChange;
            case AtFullSync, Never -> observed == Observed.NOT_HEALED && result.recoveredBy() == RecoveredBy.Agent;
            case Unknown -> false;
        };
        if (!agrees) {
            contradictions.add("%s %s: predicted %s, observed %s (%s)"
                    .formatted(setup, kind, prediction.heals(), observed, result.recoveryTrigger()));
        }
        return predicted(prediction) + "<br>" + (agrees ? "✓ " : "✗ ") + seen(observed, result);
    }

    private static Observed observe(Flush flush, Setup setup) {
        if (recovers(flush, setup.timeout())) {
            return Observed.BY_ITSELF;
        }
        Services.create("unrelated", 8080);
        if (recovers(flush, setup.timeout())) {
            return Observed.AFTER_A_CHANGE;
        }
        flush.abort();
        return Observed.NOT_HEALED;
    }

    private static boolean recovers(Flush flush, Duration timeout) {
        long end = System.nanoTime() + timeout.toNanos();
        while (flush.status().phase() == Phase.Running && System.nanoTime() < end) {
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        }
        return flush.status().phase() != Phase.Running;
    }

    private static String predicted(Prediction prediction) {
        return switch (prediction.heals()) {
            case WithinSyncPeriod -> "**one period**";
            case AtNextChange ->
                "**next change**" + (prediction.within() == null ? "" : " or " + prediction.within() + "†");
            case AtFullSync -> "**up to " + prediction.within() + "**†";
            case Never -> "**never**†";
            case Unknown -> "unknown";
        };
    }

    private static String seen(Observed observed, FlushResult result) {
        return switch (observed) {
            case BY_ITSELF -> "healed in " + Durations.about(result.rulesBackMillis());
            case AFTER_A_CHANGE -> "healed by the change";
            case NOT_HEALED -> "not healed";
        };
    }
}
