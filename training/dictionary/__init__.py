"""The dictionary part: present-day senses that WordNet lacks, and what people usually mean by each word."""
