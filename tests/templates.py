"""Chat templates that do what real ones do, written small."""

# Like Qwen3's: tools, calls and reasoning, an empty thought before the last reply, and no `developer` role.
AGENT = (
    "{% if tools %}[tools] {{ tools | tojson }}</s>{% endif %}"
    "{% for m in messages if m.role != 'developer' %}[{{ m.role }}] "
    "{% set thought, content = m.reasoning_content or '', m.content %}"
    "{% if '</think>' in content %}"
    "{% set thought, content = content.split('</think>')[0].split('<think>')[-1], content.split('</think>')[-1] %}"
    "{% endif %}"
    "{% if loop.last and m.role == 'assistant' %}<think>{{ thought }}</think>{% endif %}{{ content | trim }}"
    "{% for call in m.tool_calls or [] %}[call] {{ call.function | tojson }}{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}[assistant] {% endif %}"
)
# Like Gemma 2's.
NO_SYSTEM = (
    "{% for m in messages %}{{ raise_exception('System role not supported') if m.role == 'system' }}"
    "[{{ m.role }}] {{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}[assistant] {% endif %}"
)
