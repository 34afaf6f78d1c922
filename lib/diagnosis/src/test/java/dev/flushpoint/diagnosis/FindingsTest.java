package dev.flushpoint.diagnosis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.Passage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class FindingsTest {
    private static Condition.Status ready(DiagnosisStatus status) {
        return Condition.find(status.conditions(), ConditionType.Ready)
                .orElseThrow()
                .status();
    }

    @ParameterizedTest
    @CsvFileSource(resources = "/findings.csv", delimiter = '|', quoteCharacter = '\'')
    void eachFaultGivesItsFindingsAndNoOthers(String codes, Condition.Status ready, String edits) {
        DiagnosisStatus status = Sample.with(edits).diagnose();
        assertThat(status.findings().stream().map(DiagnosisStatus.Found::code).collect(Collectors.joining(" ")))
                .isEqualTo(codes);
        assertThat(ready(status)).as(status.summary()).isEqualTo(ready);
        assertThat(Condition.holds(status.conditions(), ConditionType.Stalled))
                .isEqualTo(ready != Condition.Status.True);
    }

    @ParameterizedTest
    @CsvFileSource(resources = "/findings-from-pod.csv", delimiter = '|', quoteCharacter = '~')
    void eachFaultOfAPodsPathGivesOneFindingThatNamesIt(
            String codes, Condition.Status ready, String text, String edits) {
        assertNamed(Sample.fromPod(edits), codes, ready, text);
    }

    @ParameterizedTest
    @CsvFileSource(resources = "/findings-from-outside.csv", delimiter = '|', quoteCharacter = '~')
    void eachFaultOnTheWayFromOutsideIsNamed(String codes, Condition.Status ready, String text, String edits) {
        assertNamed(Sample.of("sample-from-outside.yaml", edits), codes, ready, text);
    }

    @ParameterizedTest
    @CsvFileSource(resources = "/findings-through-controller.csv", delimiter = '|', quoteCharacter = '~')
    void eachFaultOnTheWayThroughAControllerIsNamed(String codes, Condition.Status ready, String text, String edits) {
        assertNamed(Sample.of("sample-through-controller.yaml", edits), codes, ready, text);
    }

    @Test
    void aHopIsCheckedOnlyIfItIsOnTheWay() {
        assertThat(Sample.of("sample-through-controller.yaml", "").diagnose().checked())
                .extracting(DiagnosisStatus.Checked::hop)
                .contains(Hop.Route, Hop.Entry, Hop.Controller, Hop.Backends, Hop.Request)
                .doesNotContain(Hop.KubeProxy, Hop.Rules, Hop.DNS, Hop.Connectivity);
        DiagnosisStatus plain = Sample.with("").diagnose();
        assertThat(plain.checked())
                .extracting(DiagnosisStatus.Checked::hop)
                .contains(Hop.Connectivity)
                .doesNotContain(Hop.Route, Hop.Entry, Hop.Backends, Hop.Request);
        assertThat(plain.summary()).contains("No request was sent");
    }

    /** A tenant gets the same findings, without what is not theirs to read. */
    private static void assertNamed(Sample sample, String codes, Condition.Status ready, String text) {
        DiagnosisStatus status = sample.diagnose();

        assertThat(status.findings().stream().map(DiagnosisStatus.Found::code).collect(Collectors.joining(" ")))
                .as(status.toString())
                .isEqualTo(codes);
        assertThat(ready(status)).as(status.summary()).isEqualTo(ready);
        assertThat(status.findings() + status.summary() + status.notChecked()).contains(text);

        DiagnosisStatus forTenants = sample.diagnoseForTenants();
        assertThat(forTenants.findings())
                .extracting(DiagnosisStatus.Found::code)
                .containsExactlyElementsOf(status.findings().stream()
                        .map(DiagnosisStatus.Found::code)
                        .toList());
        assertThat(ready(forTenants)).isEqualTo(ready);
        assertThat(forTenants.toString())
                .doesNotContain("secret", "kube-system/dns", "kube-dns", "the DROP", "the SNAT");
    }

    @ParameterizedTest
    @EnumSource(value = Cause.Kind.class, mode = EnumSource.Mode.EXCLUDE, names = "PacketLost")
    void aTracesCauseIsTheFindingsCode(Cause.Kind kind) {
        DiagnosisStatus status = Sample.fromPod(
                        "TRACE && at: three-request => cause: {kind: %s, what: this, command: mend, advice: Care.}"
                                .formatted(kind))
                .diagnose();

        assertThat(status.findings()).singleElement().satisfies(found -> {
            assertThat(found.code()).isEqualTo(kind.name());
            assertThat(found.evidence()).contains("this", "three");
            assertThat(found.remedy()).isEqualTo("On three, run `mend`. Care.");
        });
        assertThat(status.traces().getFirst().passages())
                .extracting(Passage::place)
                .containsExactly("pod shop/c on three", "node three");
    }

    @Test
    void everyCodeHasACase() throws IOException {
        String cases = Files.readString(Path.of("src/test/resources/findings.csv"))
                + Files.readString(Path.of("src/test/resources/findings-from-pod.csv"))
                + Files.readString(Path.of("src/test/resources/findings-from-outside.csv"))
                + Files.readString(Path.of("src/test/resources/findings-through-controller.csv"))
                + List.of(Cause.Kind.values());
        assertThat(CheckRunner.CHECKS.stream().flatMap(listed -> listed.check().codes.stream()))
                .allSatisfy(code -> assertThat(cases).contains(code.name()));
    }

    @Test
    void oneNodeDoesNotAnswerForAnother() {
        DiagnosisStatus status = Sample.with("").diagnose(true, Map.of("three", "no agent responded"));
        assertThat(ready(status)).isEqualTo(Condition.Status.Unknown);
        assertThat(status.summary()).contains("not known", "on three, no agent responded");
    }

    @ParameterizedTest
    @CsvSource({"false, Unknown", "true, True"})
    void askingNoNodeIsEnoughOnlyWhenThatWasAskedFor(boolean apiOnly, Condition.Status ready) {
        assertThat(ready(Sample.with("apiOnly: false => apiOnly: " + apiOnly).diagnose(false, Map.of())))
                .isEqualTo(ready);
    }

    @Test
    void anUnknownSilenceCodeIsShownWithTheNearest() {
        assertThat(Sample.with("annotations: {} => annotations: {flushpoint.dev/silence: NoPreStopp}")
                        .diagnose()
                        .findings()
                        .getFirst()
                        .evidence())
                .isEqualTo("'NoPreStopp', which is nearest to NoPreStop");
    }

    @Test
    void aDispensableNodeIsListedAndLeavesTheResultTrue() {
        DiagnosisStatus status = Sample.with("").diagnose(true, Map.of("two", "no agent responded"), "two");
        assertThat(ready(status)).isEqualTo(Condition.Status.True);
        assertThat(status.notChecked())
                .filteredOn(skipped -> skipped.check().equals("Node"))
                .extracting(DiagnosisStatus.Skipped::node)
                .containsExactly("two");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "[Ingress] | [] | False",
                "[Ingress] | [AdminNetworkPolicy] | Unknown",
                "[Egress], egress: [{ports: [{port: 8080}]}] | [] | Unknown"
            })
    void withNoProbeADenialIsAnErrorOnlyIfNothingElseCouldAllowTheConnection(
            String types, String otherKinds, Condition.Status ready) {
        DiagnosisStatus status = Sample.fromPod(
                        "otherPolicyKinds: [] => otherPolicyKinds: %s && policies: [] => policies: [{metadata: {name: closed, namespace: shop}, spec: {podSelector: {}, policyTypes: %s}}]"
                                .formatted(otherKinds, types))
                .diagnose(false, Map.of());
        assertThat(status.findings()).extracting(DiagnosisStatus.Found::code).containsExactly("NetworkPolicyDenies");
        assertThat(ready(status)).isEqualTo(ready);
    }
}
