package dev.flushpoint.operator.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ExperimentTemplateTest extends SchedulePlannerFixture {
    /** A history is compared only with runs of the same hash, so no release may change it. */
    @Test
    void theHashIsThatOfTheSortedSpecWithoutItsTimeToLive() {
        edit("""
            template: {ruleFlush: {ttlAfterFinished: 1h, nodes: {selector: {matchLabels: {b: "2", a: "1"}}, count: 2},
              flush: Rules, abortIfDown: [{namespace: shop, name: web}]}}""");
        assertThat(new ExperimentTemplate(schedule).hash()).isEqualTo("b8c3f944");
    }
}
