#include "net/event_reader.h"

#include "core/slice.h"
#include "core/text.h"

static bool end_line(erg_event_reader *self)
{
    erg_slice value = {erg__buffer_text(&self->line), self->line.length};
    bool goes_on = true;
    if (value.length == 0) {
        goes_on = !self->has_data || self->take(self->context, self->name, &self->data);
        erg__buffer_clear(&self->data);
        self->name[0] = '\0';
        self->has_data = false;
    }
    erg_slice field = erg__slice_next(&value, ':');
    erg__slice_skip(&value, " ");
    if (erg__slice_is(field, "event")) {
        erg__copy_text(self->name, sizeof self->name, value.text);
    } else if (erg__slice_is(field, "data")) {
        erg__put_repeat(&self->data, '\n', self->has_data);
        erg__put_bytes(&self->data, value.text, value.length);
        self->has_data = true;
    }
    erg__buffer_clear(&self->line);
    return goes_on;
}

erg_status erg__event_reader_give(erg_event_reader *reader, const char *bytes, size_t length)
{
    for (const char *end = bytes + length; bytes < end; bytes++) {
        bool second_half = reader->after_return && *bytes == '\n';
        reader->after_return = false;
        if (second_half)
            continue;
        const char *start = bytes;
        while (bytes < end && *bytes != '\n' && *bytes != '\r')
            bytes++;
        erg__put_bytes(&reader->line, start, (size_t)(bytes - start));
        if (reader->line.failed || reader->data.failed ||
            reader->line.length + reader->data.length > ERG_MOST_EVENT_BYTES)
            return ERG_FAILED;
        if (bytes == end)
            break;
        reader->after_return = *bytes == '\r';
        if (!end_line(reader))
            return ERG_GONE;
    }
    return ERG_OK;
}

void erg__event_reader_free(erg_event_reader *reader)
{
    erg__buffer_free(&reader->line);
    erg__buffer_free(&reader->data);
    *reader = (erg_event_reader){.take = reader->take, .context = reader->context};
}
