package dev.flushpoint.dataplane.rules;

import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;

/** JSON that holds rule dumps. A large cluster's dump is a longer string than Jackson reads by default. */
public final class JournalJson {
    private JournalJson() {}

    /** The mapper rejects a document that lacks a field, and ignores a later release's extra fields. */
    public static ObjectMapper mapper() {
        StreamReadConstraints unbounded = StreamReadConstraints.builder()
                .maxStringLength(Integer.MAX_VALUE)
                .build();
        JsonFactoryBuilder factory = new JsonFactoryBuilder().streamReadConstraints(unbounded);
        return new ObjectMapper(factory.build())
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
                .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
    }
}
