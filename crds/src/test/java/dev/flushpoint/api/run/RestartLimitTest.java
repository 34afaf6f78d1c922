package dev.flushpoint.api.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RestartLimitTest {
    private static NodeRun annotated(String value) {
        NodeRun run = new NodeRun();
        run.setMetadata(new ObjectMetaBuilder()
                .addToAnnotations(Names.RESTART_LIMIT, value)
                .build());
        return run;
    }

    @Test
    void readsWhatItWrote() {
        RestartLimit limit = new RestartLimit(1, 19, 9, 19, 11, List.of());
        assertThat(RestartLimit.of(annotated(limit.toJson()))).contains(limit);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "19", "none", "[", "{\"request\":1,\"sec", "{\"request\":1}", "{\"request\":\"one\"}"})
    void takesAnUnreadableAnnotationForNoAnswer(String value) {
        assertThat(RestartLimit.of(annotated(value))).isEmpty();
    }
}
